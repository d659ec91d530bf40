//! The engines that also run on the device, measured on RV32.

use anyhow::Result;
use thimble_cli::board::{Architecture, Board};

use crate::images::{self, Figures};
use crate::program::Program;

pub struct Peer {
    pub name: &'static str,
    image: &'static str,
    feature: &'static str,
    source: &'static str,
}

pub const ALL: [Peer; 2] = [
    Peer {
        name: "Silverfir-nano",
        image: "silverfir",
        feature: "sf-nano-core",
        source: include_str!("../images/src/bin/silverfir.rs"),
    },
    Peer {
        name: "wasmi",
        image: "wasmi",
        feature: "wasmi",
        source: include_str!("../images/src/bin/wasmi.rs"),
    },
];

impl Peer {
    pub fn measure(&self, programs: &[Program]) -> Result<Vec<Figures>> {
        let board = Board::new(Architecture::Riscv32);
        let profiles = include_str!("../../../qemu/firmware/Cargo.toml");
        let recipe = (self.source, include_str!("../images/Cargo.toml"), profiles);
        let measure_one = |program| {
            let figures = images::cached(recipe, program, || {
                let image = images::build(&board, self.image, "fast", self.feature, &[])?;
                images::run(&board, &image, program, 0)
            })?;
            figures.checked(program, self.name)
        };
        programs.iter().map(measure_one).collect()
    }
}
