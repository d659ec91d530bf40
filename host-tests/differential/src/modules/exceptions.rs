//! Exceptions, which the reference lacks. A module that has them is written twice over: what stands
//! in [`only_real`] is for Thimble, and what stands in [`only_lowered`] is for the reference.
//!
//! There, a global says which tag is in flight, and the code tests it after each call. There is a tag
//! for each type of number, and one that carries nothing.

/// One more than the index of the tag in flight, or zero.
pub const THROWN: &str = "thrown";
pub const TAGS: [&str; 5] = ["i32", "i64", "f32", "f64", "empty"];
const REAL: [char; 2] = ['⟦', '⟧'];
const LOWERED: [char; 2] = ['⟪', '⟫'];

pub fn only_real(text: &str) -> String {
    format!("{}{text}{}", REAL[0], REAL[1])
}

pub fn only_lowered(text: &str) -> String {
    format!("{}{text}{}", LOWERED[0], LOWERED[1])
}

/// One of the two readings of a text.
pub fn reading(text: &str, is_lowered: bool) -> String {
    let (kept, [open, close]) = if is_lowered { (LOWERED, REAL) } else { (REAL, LOWERED) };
    let outside = text.split([open, close]).step_by(2);
    outside.collect::<String>().replace(kept, "")
}

pub fn declarations() -> String {
    let each = TAGS[..4].iter().map(|of| {
        only_real(&format!("(tag ${of} (param {of})) "))
            + &only_lowered(&format!("(global $carried.{of} (mut {of}) ({of}.const 0)) "))
    });
    let thrown = format!("(global $thrown (export \"{THROWN}\") (mut i32) (i32.const 0))");
    each.chain([only_real("(tag $empty)"), only_lowered(&thrown)]).collect()
}

/// A clause of an open `try_table`.
#[derive(Clone, Copy)]
pub struct Clause {
    /// An index of [`TAGS`], or `None` for `catch_all`.
    pub tag: Option<usize>,
    /// The label that it names, counted from the function's own.
    pub level: usize,
}

impl Clause {
    /// For a `try_table` that has this many labels around it.
    pub fn text(self, labels: usize) -> String {
        let depth = labels - 1 - self.level;
        self.tag
            .map_or(format!("(catch_all {depth})"), |tag| format!("(catch ${} {depth})", TAGS[tag]))
    }
}

/// Lowered code that takes the exception in flight to the first of these clauses that fits, or else
/// returns `results`. It stands within this many labels.
pub fn dispatch(clauses: impl Iterator<Item = Clause>, labels: usize, results: &str) -> String {
    let each = clauses.map(|Clause { tag, level }| {
        let test = tag.map_or(String::new(), |tag| format!("i32.const {} i32.eq", tag + 1));
        let of = tag.and_then(|tag| TAGS[..4].get(tag));
        let value = of.map_or(String::new(), |of| format!("global.get $carried.{of}"));
        let depth = labels - level;
        format!(
            "global.get $thrown {test} if i32.const 0 global.set $thrown {value} br {depth} end "
        )
    });
    each.chain([format!("{results} return")]).collect()
}

/// Throws with a tag, whose value is on the stack. The lowered code must go on to dispatch it.
pub fn throw(tag: usize) -> String {
    let keep = TAGS[..4].get(tag).map_or(String::new(), |of| format!("global.set $carried.{of}"));
    only_real(&format!("throw ${}", TAGS[tag]))
        + &only_lowered(&format!("{keep} i32.const {} global.set $thrown ", tag + 1))
}
