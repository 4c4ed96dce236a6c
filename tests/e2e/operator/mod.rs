//! `tenon operator`, with only its own least rights.

mod editing;
