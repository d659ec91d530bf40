//! What each pass costs, and what each optional one saves, on RV32.

use anyhow::Result;
use thimble_core::compiler::pipeline::{Need, STAGES};
use thimble_core::{Level, Pass};

use crate::images::Figures;
use crate::program::Program;
use crate::table::{Table, geometric_mean, saving, whole};
use crate::thimble;

/// The passes' savings are only measured on request, as each takes a run of every program.
/// At `-O2` the table has only the passes that this level adds.
pub fn measure(programs: &[Program], level: Level, with_savings: bool) -> Result<Table> {
    let need = if level == Level::O2 { Need::Thorough } else { Need::Optional };
    let own = STAGES.iter().filter(|stage| stage.need == need).map(|stage| stage.pass);
    // RV32 has neither of these.
    let own: Vec<Pass> =
        own.filter(|pass| !matches!(pass, Pass::Pipeliner | Pass::LoopTuning)).collect();
    let optional = if with_savings { &own[..] } else { &[] };
    let runs = thimble::profile(programs, level, optional)?;
    let full = &runs[0];

    let mut table = Table::new([
        "Pass",
        "Instructions per operator",
        "Scratch bytes",
        "Copies saved",
        "Code saved",
        "Run cost saved",
    ]);
    let per_operator = |name: &str| {
        let shares = programs.iter().zip(full).map(|(program, figures)| {
            figures.number(name).unwrap_or(0.0) / program.operators as f64
        });
        shares.sum::<f64>() / programs.len() as f64
    };
    let total = |run: &[Figures], name| run.iter().filter_map(|one| one.number(name)).sum::<f64>();
    for pass in Pass::ALL {
        let cost = per_operator(&format!("cost.{pass}"));
        let scratch = full.iter().filter_map(|one| one.number(&format!("scratch.{pass}")));
        let without = optional.iter().position(|other| other == pass).map(|index| &runs[index + 1]);
        let quotient = |name| {
            let pairs = without?.iter().zip(full);
            geometric_mean(pairs.map(|(less, all)| Some(less.number(name)? / all.number(name)?)))
        };
        let copies = without.map(|without| total(without, "copies") / total(full, "copies"));
        let savings = [copies, quotient("code_bytes"), quotient("run_instructions")].map(saving);
        if cost > 0.0 && (level != Level::O2 || own.contains(pass)) {
            let costs = [Some(cost), scratch.reduce(f64::max)].map(whole);
            table.row(&format!("`{pass}`"), costs.into_iter().chain(savings));
        }
    }
    if level == Level::O2 {
        return Ok(table);
    }
    for (name, figure) in
        [("Attempts that were retried", "cost.retried"), ("The rest", "cost.rest")]
    {
        table.row(name, [Some(per_operator(figure)), None, None, None, None].map(whole));
    }
    Ok(table)
}
