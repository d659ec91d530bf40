//! What a directive must come to, and whether the device's replies do.

use std::fmt;

use crate::protocol::{Problem, Reply, Value};

pub enum Expectation {
    Success,
    Values(Vec<Pattern>),
    /// A trap of the kind that goes by these words.
    Trap(String),
    /// A refusal of this kind. The words are the reference interpreter's.
    Refusal(Problem, String),
}

/// A result. The NaN classes name their type.
pub enum Pattern {
    Exactly(Value),
    /// Of any type.
    Null,
    /// Either sign, and a payload of just the quiet bit.
    CanonicalNan(&'static str),
    /// Either sign, and any payload with the quiet bit.
    ArithmeticNan(&'static str),
    /// A vector of four or two floats.
    Lanes(Vec<Pattern>),
}

impl Pattern {
    fn matches(&self, value: &Value) -> bool {
        let (magnitude, canonical) = match *value {
            Value::F32 { bits } => (u64::from(bits << 1 >> 1), 0x7fc0_0000),
            Value::F64 { bits } => (bits << 1 >> 1, 0x7ff8 << 48),
            _ => (0, 1),
        };
        match *self {
            Self::Exactly(ref expected) => expected == value,
            Self::Lanes(ref patterns) => {
                let Value::V128 { bytes } = *value else { return false };
                let (bits, width) = (u128::from_le_bytes(bytes), 128 / patterns.len());
                patterns.iter().enumerate().all(|(lane, pattern)| {
                    let bits = (bits >> (lane * width)) as u64;
                    pattern.matches(&if width == 32 {
                        Value::F32 { bits: bits as u32 }
                    } else {
                        Value::F64 { bits }
                    })
                })
            }
            Self::Null => value.to_string() == "null",
            Self::CanonicalNan(name) => value.type_name() == name && magnitude == canonical,
            Self::ArithmeticNan(name) => value.type_name() == name && magnitude >= canonical,
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exactly(value) => write!(f, "{} {value}", value.type_name()),
            Self::Lanes(patterns) => write!(f, "v128 {}", list(patterns.iter())),
            Self::Null => write!(f, "null"),
            Self::CanonicalNan(name) => write!(f, "{name} nan:canonical"),
            Self::ArithmeticNan(name) => write!(f, "{name} nan:arithmetic"),
        }
    }
}

impl Expectation {
    /// Whether it is what a script for WebAssembly 2.0 says of a module that needs a later proposal.
    pub fn is_met_by_lacking(&self, need: &str) -> bool {
        match self {
            Self::Refusal(Problem::Invalid, _) => need == super::scope::GLOBALS_IN_CONSTANTS,
            other => matches!(other, Self::Refusal(Problem::Malformed, _)),
        }
    }

    /// Judges the replies to one directive's commands by the first that went wrong, or the last.
    pub fn judge(&self, replies: &[Reply]) -> Result<(), String> {
        let went_wrong =
            |reply: &&Reply| matches!(reply, Reply::Trapped { .. } | Reply::Failed { .. });
        let reply = replies.iter().find(went_wrong).or(replies.last()).unwrap_or(&Reply::Done);
        let holds = match (self, reply) {
            (Self::Success, _) => !went_wrong(&reply),
            (Self::Values(patterns), Reply::Instantiated { .. }) => patterns.is_empty(),
            (Self::Values(patterns), Reply::Returned { values, .. }) => {
                patterns.len() == values.len()
                    && patterns.iter().zip(values).all(|(pattern, value)| pattern.matches(value))
            }
            // Scripts shorten a kind's words, or add an index to them.
            (Self::Trap(words), Reply::Trapped { kind, .. }) => {
                kind.starts_with(words) || words.starts_with(kind)
            }
            (Self::Refusal(expected, words), Reply::Failed { problem, message }) => {
                is_same_refusal(expected, problem)
                    || *problem == Problem::Limit && message.contains(words)
            }
            _ => false,
        };
        if holds { Ok(()) } else { Err(format!("expected {self}, got {}", describe(reply))) }
    }
}

/// The specification lets one pass both decode and validate, so a module with either fault may be
/// refused for the other; and much that version 2.0 forbids, a later proposal has given a meaning.
fn is_same_refusal(expected: &Problem, found: &Problem) -> bool {
    use Problem::{Invalid, Malformed, Unsupported};
    expected == found
        || matches!((expected, found), (Malformed | Invalid, Malformed | Invalid | Unsupported))
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Success => write!(f, "success"),
            Self::Values(patterns) => write!(f, "{}", list(patterns.iter())),
            Self::Trap(words) => write!(f, "the trap `{words}`"),
            Self::Refusal(_, words) => write!(f, "the refusal `{words}`"),
        }
    }
}

fn describe(reply: &Reply) -> String {
    match reply {
        Reply::Done | Reply::Loaded { .. } | Reply::Instantiated { .. } => "success".into(),
        Reply::Returned { values, .. } => list(values.iter().cloned().map(Pattern::Exactly)),
        Reply::Exited { status, .. } => format!("an exit with status {status}"),
        Reply::Trapped { message, .. } => format!("the trap `{message}`"),
        Reply::Failed { message, .. } => format!("the error `{message}`"),
    }
}

fn list(items: impl Iterator<Item = impl fmt::Display>) -> String {
    format!("[{}]", items.map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}
