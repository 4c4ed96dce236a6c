//! The conditions of a Task's branches: a subset of the `expr` language.

mod budget;
mod parser;
mod tokens;

use std::cmp::Ordering;

use tenon_sdk::anyhow::{Context, Error, Result, anyhow, bail};

use self::{
    budget::Budget,
    parser::{Expression, Operator},
};

const MAX_BYTES: usize = 4096;

/// How a Task's container ended.
pub(crate) struct Outcome<'a> {
    pub(crate) exit_code: i32,
    /// `None` if the log could not be read, which fails only the expressions that get as far as using it.
    pub(crate) stdout: Option<&'a str>,
}

#[derive(PartialEq)]
enum Value<'a> {
    Nil,
    Bool(bool),
    Number(f64),
    Text(&'a str),
    List(Vec<Value<'a>>),
}

/// Evaluates the expressions of one Task, which share a bound on their work.
pub(crate) struct Evaluator<'a> {
    outcome: Outcome<'a>,
    budget: Budget,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(outcome: Outcome<'a>) -> Self {
        Self { outcome, budget: Budget::new() }
    }

    /// Whether `source` holds for the outcome. An empty one always does.
    pub(crate) fn holds(&mut self, source: &str) -> Result<bool> {
        if source.len() > MAX_BYTES {
            bail!("it is longer than {MAX_BYTES} bytes");
        }
        if source.trim().is_empty() {
            return Ok(true);
        }
        self.budget.parse(source)?;
        self.evaluate(&parser::parse(source)?)?.truth()
    }

    fn evaluate<'b>(&mut self, expression: &'b Expression) -> Result<Value<'b>>
    where
        'a: 'b,
    {
        Ok(match expression {
            Expression::Nil => Value::Nil,
            Expression::Bool(value) => Value::Bool(*value),
            Expression::Number(value) => Value::Number(*value),
            Expression::Text(value) => Value::Text(value),
            Expression::ExitCode => Value::Number(self.outcome.exit_code.into()),
            Expression::Stdout => {
                let stdout = self.outcome.stdout.context("the log could not be read")?;
                // Whichever operator gets it may read all of it. Other text is paid for when it is parsed.
                self.budget.scan(stdout.len())?;
                Value::Text(stdout)
            }
            Expression::List(items) => {
                Value::List(items.iter().map(|item| self.evaluate(item)).collect::<Result<_, _>>()?)
            }
            Expression::Not(operand) => Value::Bool(!self.evaluate(operand)?.truth()?),
            Expression::Negative(operand) => match self.evaluate(operand)? {
                Value::Number(value) => Value::Number(-value),
                other => return Err(other.mismatch("a number")),
            },
            Expression::Chain(first, rest) => {
                let first = self.evaluate(first)?;
                rest.iter().try_fold(first, |left, (operator, right)| {
                    self.apply(&left, *operator, right).map(Value::Bool)
                })?
            }
        })
    }

    fn apply(&mut self, left: &Value<'_>, operator: Operator, right: &Expression) -> Result<bool> {
        let mut right = || self.evaluate(right);
        Ok(match operator {
            Operator::Or => left.truth()? || right()?.truth()?,
            Operator::And => left.truth()? && right()?.truth()?,
            Operator::Equal => *left == right()?,
            Operator::NotEqual => *left != right()?,
            Operator::Less => left.compare(&right()?)?.is_lt(),
            Operator::AtMost => left.compare(&right()?)?.is_le(),
            Operator::Greater => left.compare(&right()?)?.is_gt(),
            Operator::AtLeast => left.compare(&right()?)?.is_ge(),
            Operator::In => right()?.items()?.contains(left),
            Operator::NotIn => !right()?.items()?.contains(left),
            Operator::Contains => left.text()?.contains(right()?.text()?),
            Operator::StartsWith => left.text()?.starts_with(right()?.text()?),
            Operator::EndsWith => left.text()?.ends_with(right()?.text()?),
            Operator::Matches => {
                let (text, pattern) = (left.text()?, right()?.text()?);
                self.budget.pattern(pattern, text)?.is_match(text)
            }
        })
    }
}

impl<'a> Value<'a> {
    fn truth(&self) -> Result<bool> {
        if let Self::Bool(value) = self { Ok(*value) } else { Err(self.mismatch("a boolean")) }
    }

    fn text(&self) -> Result<&'a str> {
        if let Self::Text(value) = self { Ok(value) } else { Err(self.mismatch("a string")) }
    }

    fn items(&self) -> Result<&[Self]> {
        if let Self::List(items) = self { Ok(items) } else { Err(self.mismatch("a list")) }
    }

    fn compare(&self, other: &Self) -> Result<Ordering> {
        let ordering = match (self, other) {
            (Self::Number(left), Self::Number(right)) => left.partial_cmp(right),
            (Self::Text(left), Self::Text(right)) => Some(left.cmp(right)),
            _ => None,
        };
        ordering.ok_or_else(|| anyhow!("cannot order {} and {}", self.type_name(), other.type_name()))
    }

    fn mismatch(&self, expected: &str) -> Error {
        anyhow!("expected {expected}, found {}", self.type_name())
    }

    fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "nil",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
        }
    }
}
