//! Markdown tables, and the forms that figures take in them.

use std::fmt;

pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { rows: vec![headings.into_iter().map(|heading| heading.to_string()).collect()] }
    }

    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        self.rows.push([name.to_owned()].into_iter().chain(cells).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..self.rows[0].len()).filter_map(width).collect();
        for (index, row) in self.rows.iter().enumerate() {
            write!(out, "| {:<1$} |", row[0], widths[0])?;
            for (cell, width) in row.iter().zip(&widths).skip(1) {
                write!(out, " {cell:>width$} |")?;
            }
            if index == 0 {
                write!(out, "\n|{}|", "-".repeat(widths[0] + 2))?;
                widths[1..]
                    .iter()
                    .try_for_each(|&width| write!(out, "{}:|", "-".repeat(width + 1)))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

/// `None` if there are no values, or if one is missing.
pub fn geometric_mean(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    let logarithms: Vec<f64> =
        values.into_iter().map(|value| value.map(f64::ln)).collect::<Option<_>>()?;
    (!logarithms.is_empty())
        .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

pub fn ratio(value: Option<f64>) -> String {
    value.map_or("–".into(), |value| format!("{value:.2}"))
}

/// A whole number, with commas between the thousands.
pub fn whole(value: Option<f64>) -> String {
    let Some(value) = value else { return "–".into() };
    let mut digits = format!("{value:.0}");
    for position in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// How much less something is with a pass than without, given without ÷ with.
pub fn saving(quotient: Option<f64>) -> String {
    quotient.map_or("–".into(), |quotient| format!("{:.1}%", 100.0 - 100.0 / quotient))
}
