//! The run costs as a bar chart in SVG.

use crate::comparison::{Comparison, Selection, Series};

const LEFT: f64 = 190.0;
const TOP: f64 = 10.0;
const ROW: f64 = 26.0;
/// The scale is logarithmic: this much for each doubling.
const OCTAVE: f64 = 76.0;

/// A bar for each series that has a mean over the selection, shortest first.
fn bars<'a>(
    comparison: &'a Comparison,
    selection: Selection,
    includes: impl Fn(&Series) -> bool,
) -> Vec<(&'a Series, f64)> {
    let included = comparison.series.iter().filter(|series| includes(series));
    let mut bars: Vec<_> = included
        .filter_map(|series| Some((series, comparison.run_ratio(series, selection)?)))
        .collect();
    bars.sort_by(|one, other| one.1.total_cmp(&other.1));
    bars
}

pub fn draw(comparison: &Comparison) -> String {
    let title = "Run cost of the integer workloads over checked LLVM (lower is better)";
    let mut groups = vec![(title.to_owned(), bars(comparison, Selection::Integer, |_| true))];
    // An engine that refuses a workload is compared with Thimble on the others.
    let refuses = |series: &Series| comparison.run_ratio(series, Selection::Integer).is_none();
    if comparison.series.iter().any(refuses) {
        let title = format!(
            "The {} of them that every engine accepts",
            comparison.count(Selection::Common)
        );
        let rivals = |it: &Series| refuses(it) || (it.engine == "Thimble" && it.is_on_riscv32());
        groups.push((title, bars(comparison, Selection::Common, rivals)));
    }

    let x = |ratio: f64| LEFT + OCTAVE * (ratio.log2() + 1.0);
    let longest = groups.iter().flat_map(|group| &group.1).map(|bar| bar.1).fold(2.0, f64::max);
    let octaves = longest.log2().ceil() as i32;
    let ticks = || (0..=octaves).map(|octave| 2f64.powi(octave));
    let (mut body, mut top) = (String::new(), TOP);
    for (title, bars) in groups {
        body +=
            &format!("<text x=\"12\" y=\"{}\" font-weight=\"bold\">{title}</text>\n", top + 17.0);
        top += ROW;
        let length = ROW * bars.len() as f64;
        for x in ticks().map(x) {
            body += &format!("<path d=\"M{x} {top}v{length}\" stroke=\"#ddd\"/>\n");
        }
        for (series, ratio) in bars {
            body += &bar(series, ratio, top + 4.0, x(ratio));
            top += ROW;
        }
    }
    for ratio in ticks() {
        let (x, y) = (x(ratio), top + 16.0);
        body +=
            &format!(r##"<text x="{x}" y="{y}" text-anchor="middle" fill="#666">{ratio}×</text>"##);
    }
    let (width, height) = (x(2f64.powi(octaves)) + 60.0, top + 28.0);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
{body}
</svg>
"##
    )
}

fn bar(series: &Series, ratio: f64, top: f64, end: f64) -> String {
    let colour = if series.engine.starts_with("Thimble") { "#1f6feb" } else { "#9aa0a6" };
    let (label, baseline, length) = (series.label(), top + 13.0, end - LEFT);
    format!(
        r#"<text x="{LEFT}" dx="-8" y="{baseline}" text-anchor="end">{label}</text><rect x="{LEFT}" y="{top}" width="{length:.1}" height="18" fill="{colour}"/><text x="{end:.1}" dx="6" y="{baseline}">{ratio:.2}</text>
"#
    )
}
