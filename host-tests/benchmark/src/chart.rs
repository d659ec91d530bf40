//! The run costs as a bar chart in SVG.

use crate::comparison::Comparison;

const LEFT: f64 = 190.0;
const TOP: f64 = 44.0;
const ROW: f64 = 26.0;
/// The scale is logarithmic: this much for each doubling.
const OCTAVE: f64 = 76.0;

pub fn draw(comparison: &Comparison) -> String {
    let measured = comparison
        .series
        .iter()
        .filter_map(|series| Some((series, comparison.integer_run_ratio(series)?)));
    let mut bars: Vec<_> = measured.collect();
    bars.sort_by(|one, other| one.1.total_cmp(&other.1));
    let x = |ratio: f64| LEFT + OCTAVE * (ratio.log2() + 1.0);
    let octaves = bars.last().map_or(1.0, |bar| bar.1.log2().ceil()) as i32;
    let (width, bottom) = (x(2f64.powi(octaves)) + 60.0, TOP + ROW * bars.len() as f64);
    let height = bottom + 28.0;

    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="24" font-weight="bold">Run cost of the integer workloads over checked LLVM (lower is better)</text>
"##
    );
    for ratio in (0..=octaves).map(|octave| 2f64.powi(octave)) {
        let (x, below) = (x(ratio), bottom + 16.0);
        svg += &format!(
            r##"<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/><text x="{x}" y="{below}" text-anchor="middle" fill="#666">{ratio}×</text>
"##
        );
    }
    for (row, (series, ratio)) in bars.iter().enumerate() {
        let colour = if series.engine.starts_with("Thimble") { "#1f6feb" } else { "#9aa0a6" };
        let (top, label, end) = (TOP + ROW * row as f64 + 4.0, series.label(), x(*ratio));
        let (baseline, length) = (top + 13.0, end - LEFT);
        svg += &format!(
            r#"<text x="{LEFT}" dx="-8" y="{baseline}" text-anchor="end">{label}</text><rect x="{LEFT}" y="{top}" width="{length:.1}" height="18" fill="{colour}"/><text x="{end:.1}" dx="6" y="{baseline}">{ratio:.2}</text>
"#
        );
    }
    svg + "</svg>\n"
}
