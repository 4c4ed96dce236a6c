//! Writing JSON. `serde_json` alone would turn NaN and the infinities into null, which removes a field.

mod finite;

use serde::Serialize;
use serde_json::{Result, Value};

use self::finite::Finite;

pub(crate) fn to_string(value: &impl Serialize) -> Result<String> {
    let text = serde_json::to_string(value)?;
    if text.contains("null") {
        value.serialize(Finite)?;
    }
    Ok(text)
}

pub(crate) fn to_value<T: Serialize + ?Sized>(value: &T) -> Result<Value> {
    value.serialize(Finite)?;
    serde_json::to_value(value)
}

/// An expression inside [`json!`](crate::json!).
#[track_caller]
#[expect(clippy::panic, reason = "a literal has no other way to fail")]
pub fn interpolate<T: Serialize + ?Sized>(value: &T) -> Value {
    match to_value(value) {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// [`serde_json::json!`], except that NaN or an infinity panics, which fails the pass, and is never null.
#[macro_export]
macro_rules! json {
    (null) => { $crate::serde_json::Value::Null };
    ([$($items:tt)*]) => { $crate::serde_json::Value::Array($crate::json_parts!([] $($items)*)) };
    ({}) => { $crate::serde_json::Value::Object($crate::serde_json::Map::new()) };
    ({$($members:tt)+}) => {
        $crate::serde_json::Value::Object({
            let mut map = $crate::serde_json::Map::new();
            $crate::json_parts!(map () $($members)+);
            map
        })
    };
    ($value:expr) => { $crate::json::interpolate(&$value) };
}

/// Takes a list apart as `[done] rest`, and an object as `map (key so far) rest`.
///
/// A value of one token may be JSON's own syntax. Any longer one is an expression.
#[doc(hidden)]
#[macro_export]
macro_rules! json_parts {
    ([$($done:expr,)*]) => { ::std::vec![$($done),*] };
    ([$($done:expr,)*] $item:tt $(, $($rest:tt)*)?) => {
        $crate::json_parts!([$($done,)* $crate::json!($item),] $($($rest)*)?)
    };
    ([$($done:expr,)*] $item:expr $(, $($rest:tt)*)?) => {
        $crate::json_parts!([$($done,)* $crate::json!($item),] $($($rest)*)?)
    };
    ($map:ident ()) => {};
    ($map:ident ($($key:tt)+) : $value:tt $(, $($rest:tt)*)?) => {
        let _ = $map.insert(($($key)+).into(), $crate::json!($value));
        $crate::json_parts!($map () $($($rest)*)?);
    };
    ($map:ident ($($key:tt)+) : $value:expr $(, $($rest:tt)*)?) => {
        let _ = $map.insert(($($key)+).into(), $crate::json!($value));
        $crate::json_parts!($map () $($($rest)*)?);
    };
    ($map:ident ($($key:tt)*) $next:tt $($rest:tt)*) => {
        $crate::json_parts!($map ($($key)* $next) $($rest)*);
    };
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_literal_is_the_same_as_serde_jsons() {
        macro_rules! same {
            ($($json:tt)+) => { assert_eq!(crate::json!($($json)+), serde_json::json!($($json)+)) };
        }
        let (key, list) = (String::from("key"), [1.5, -2.0]);
        same!(null);
        same!([]);
        same!([null, true, -1, [[], {}], {"a": list[0] * 2.0}, key.len(), None::<u8>,]);
        same!({"a": null, &key: list, format!("{key}2"): {"b": [1, 2]}, (key.repeat(2)): -1, "a": "last",});
        same!({std::env::consts::OS: if key.is_empty() { 1 } else { 2 }, "all": BTreeMap::<u8, u8>::new()});
    }

    #[test]
    fn a_number_that_json_cannot_hold_is_found_at_any_depth() {
        #[derive(Serialize)]
        enum Shape {
            Wrapped(f32),
            Pair(u8, f64),
            Named { ratio: Option<f64> },
        }
        let cases = [
            (Shape::Wrapped(f32::INFINITY), "inf"),
            (Shape::Pair(1, f64::NEG_INFINITY), "-inf"),
            (Shape::Named { ratio: Some(f64::NAN) }, "ratio: NaN"),
        ];
        for (shape, found) in cases {
            let value = BTreeMap::from([("all", [shape])]);
            let expected = format!("{found} cannot be written as JSON");
            assert_eq!(to_string(&value).unwrap_err().to_string(), expected);
            assert_eq!(to_value(&value).unwrap_err().to_string(), expected);
        }
        assert_eq!(to_string(&Shape::Named { ratio: None }).unwrap(), r#"{"Named":{"ratio":null}}"#);
    }

    #[test]
    #[should_panic(expected = "NaN cannot be written as JSON")]
    fn a_literal_refuses_nan() {
        crate::json!({"ratios": [f64::NAN]});
    }
}
