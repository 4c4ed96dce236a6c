//! A serializer that writes nothing, and fails at the first number that is not finite.

use serde::{
    Serialize, Serializer,
    ser::{self, Error as _},
};
use serde_json::{Error, Result};

pub(super) struct Finite;

/// Methods for values that hold no float.
macro_rules! accept {
    ($($method:ident($($argument:ty),*))*) => {
        $(fn $method(self, $(_: $argument),*) -> Result<()> { Ok(()) })*
    };
}

/// Methods that begin a value with parts.
macro_rules! enter {
    ($($method:ident($($argument:ty),*))*) => {
        $(fn $method(self, $(_: $argument),*) -> Result<Self> { Ok(self) })*
    };
}

/// Methods for a value around one other.
macro_rules! look_inside {
    ($($method:ident($($argument:ty),*))*) => {
        $(fn $method<T: Serialize + ?Sized>(self, $(_: $argument,)* inner: &T) -> Result<()> {
            inner.serialize(self)
        })*
    };
}

impl Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, number: f32) -> Result<()> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<()> {
        let name = match number {
            f64::INFINITY => "inf",
            f64::NEG_INFINITY => "-inf",
            _ if number.is_nan() => "NaN",
            _ => return Ok(()),
        };
        Err(Error::custom(format_args!("{name} cannot be written as JSON")))
    }

    accept! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit() serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
    }

    look_inside! {
        serialize_some() serialize_newtype_struct(&str) serialize_newtype_variant(&str, u32, &str)
    }

    enter! {
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_tuple_struct(&str, usize) serialize_tuple_variant(&str, u32, &str, usize)
        serialize_struct(&str, usize) serialize_struct_variant(&str, u32, &str, usize)
    }
}

/// Values whose parts have no fixed names.
macro_rules! items {
    ($($shape:ident: $($method:ident)+;)*) => {
        $(impl ser::$shape for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, part: &T) -> Result<()> {
                part.serialize(Self)
            })+

            accept! { end() }
        })*
    };
}

items! {
    SerializeSeq: serialize_element;
    SerializeTuple: serialize_element;
    SerializeTupleStruct: serialize_field;
    SerializeTupleVariant: serialize_field;
    SerializeMap: serialize_key serialize_value;
}

/// Values with fields, whose names go into the error.
macro_rules! fields {
    ($($shape:ident)*) => {
        $(impl ser::$shape for Finite {
            type Ok = ();
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, part: &T) -> Result<()> {
                part.serialize(Self).map_err(|error| within(name, &error))
            }

            accept! { end() }
        })*
    };
}

fields! { SerializeStruct SerializeStructVariant }

#[cold]
fn within(field: &str, error: &Error) -> Error {
    Error::custom(format_args!("{field}: {error}"))
}
