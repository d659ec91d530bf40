//! What the builder is asked for, and where it hands its regions.

use super::variables::Resolver;
use super::{Signature, homes, ssa};
use crate::arena::{Arena, Exhausted};
use crate::emit::{Assembly, Symbol};
use crate::error::{Failure, Pass};
use crate::ir::{Capacity, Convention, Function, Reg};

const FEWEST_ROWS: usize = 40;
/// A position, and a row of the map while the region is emitted.
#[cfg(feature = "positions")]
const MAP_BYTES_PER_ROW: usize = 12;

/// What the builder does differently at each level.
pub(crate) struct Method {
    pub(super) resolve_variables: Resolver,
    /// Whether the builder keeps facts, and makes variables of stack slots.
    #[cfg(feature = "specialise")]
    pub(super) keeps_facts: bool,
    /// An instruction row, its share of the other tables, and its share of the hungriest pass.
    bytes_per_row: u8,
    /// The builder fills this share of the rows, in sixteenths. Passes grow into the rest.
    built_sixteenths: u8,
    #[cfg(feature = "o2")]
    is_thorough: bool,
}

#[cfg(feature = "o2")]
impl Method {
    /// The same at `-O2`.
    pub const fn thorough(self) -> Self {
        Self { is_thorough: true, bytes_per_row: 56, built_sixteenths: 15, ..self }
    }
}

impl Method {
    #[inline(always)]
    pub const fn is_thorough(&self) -> bool {
        core::cfg_select! {
            feature = "o2" => { self.is_thorough }
            _ => { false }
        }
    }
}

/// Variables become values and phis.
pub(crate) const IN_SSA: Method = Method {
    resolve_variables: ssa::construct,
    #[cfg(feature = "specialise")]
    keeps_facts: true,
    bytes_per_row: 62,
    built_sixteenths: 14,
    #[cfg(feature = "o2")]
    is_thorough: false,
};
/// Variables live in the frame. The passes after that take less scratch, but add more rows.
pub(crate) const IN_FRAME: Method = Method {
    resolve_variables: homes::lower,
    #[cfg(feature = "specialise")]
    keeps_facts: false,
    bytes_per_row: 46,
    built_sixteenths: 11,
    #[cfg(feature = "o2")]
    is_thorough: false,
};

/// What to compile.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Its parameters and result.
    pub signature: Signature<'a>,
    /// The symbol that calls name it by.
    pub symbol: Option<u32>,
    /// The signatures of a group's members, whose symbols are their indices.
    pub group: &'a [Signature<'a>],
    /// In an image, the addresses that are found through the context, after the helpers' word.
    #[cfg(feature = "images")]
    pub externals: Option<&'a [(&'a str, usize)]>,
    /// What it may assume beyond the C convention.
    pub convention: Convention,
    /// How many variables it declares, and how many labels are open at once. A number that is
    /// missing or too small costs a retry. Labels that earlier regions branch to, and loops that
    /// began there, count until the next cut.
    pub variables: Option<usize>,
    /// See `variables`.
    pub labels: Option<usize>,
    /// Skips the check that every use of a value is dominated by its definition.
    pub trusted: bool,
    /// Whether its constants and guards are worth folding, as they are not where a compiler wrote it.
    pub specialises: bool,
    /// Ends its code with a [`FrameWord`](crate::sandbox::FrameWord).
    pub describes_frame: bool,
}

impl<'a> Request<'a> {
    /// A function in the C convention, about which nothing else is known.
    pub const fn new(signature: Signature<'a>) -> Self {
        Self {
            signature,
            symbol: None,
            group: &[],
            #[cfg(feature = "images")]
            externals: None,
            convention: Convention::C,
            variables: None,
            labels: None,
            trusted: false,
            specialises: true,
            describes_frame: false,
        }
    }
}

/// The sizes of one attempt's tables and regions. The builder notes here what it met, for the next.
pub(crate) struct Sizing {
    pub method: &'static Method,
    pub variables: usize,
    pub labels: usize,
    /// Room for outgoing arguments, which the first region fixes for the others.
    pub outgoing_bytes: u32,
    /// What the builder lets a region hold.
    pub region_weight: usize,
    /// What the tables would let it hold.
    pub most_weight: usize,
    /// How often regions have been made smaller since one last fitted.
    pub shrinks: u8,
    /// Whether regions grow again after one has fitted.
    pub recovers: bool,
    /// What the last region of the attempt held.
    pub last_weight: usize,
    /// Whether the front end has asked when to cut. If not, smaller regions cannot be had.
    pub front_end_cuts: bool,
    /// Whether a switch had more cases than are sure to fit, and whether such a one is a cut.
    #[cfg(feature = "specialise")]
    pub met_wide_switch: bool,
    #[cfg(feature = "specialise")]
    pub splits_switches: bool,
    #[cfg(feature = "workstation")]
    pub is_simulated: bool,
    /// Whether each instruction's position is kept in the arena, for a map of the code.
    #[cfg(feature = "positions")]
    pub maps: bool,
    /// About the fault that ended the attempt.
    #[cfg(feature = "positions")]
    pub details: super::Details,
}

impl Sizing {
    /// Divides what the budget leaves after the client's and the function's own tables.
    pub fn fit(&mut self, bytes: usize) -> Result<Capacity, Exhausted> {
        let bytes_per_row = usize::from(self.method.bytes_per_row).max(1);
        #[cfg(feature = "positions")]
        let bytes_per_row = bytes_per_row + if self.maps { MAP_BYTES_PER_ROW } else { 0 };
        let rows = (bytes / bytes_per_row).min(Reg::VIRTUAL_LIMIT - 192);
        if rows < FEWEST_ROWS {
            return Err(Exhausted);
        }
        self.most_weight = rows * usize::from(self.method.built_sixteenths) / 16;
        self.region_weight = self.region_weight.min(self.most_weight);
        Ok(Capacity {
            instructions: rows,
            registers: rows,
            blocks: rows / 4,
            entries: rows * 3 / 4,
            objects: 4,
        })
    }

    /// Lets the next region be a little larger, so that one dense stretch does not slow the rest.
    pub(super) fn recover(&mut self) {
        if self.recovers {
            self.shrinks = 0;
            self.region_weight =
                self.most_weight.min(self.region_weight + self.region_weight / 16 + 1);
        }
    }
}

/// Takes what the builder makes.
pub(crate) trait RegionSink {
    /// A number that no recent function or region has.
    fn new_tag(&mut self) -> u16;

    /// How many functions a call can name.
    fn symbol_count(&self) -> usize;

    /// The code so far, for what goes beside it.
    fn code(&mut self) -> Assembly<'_>;

    /// Steps down after a failure and drops the code past `kept_bytes`, unless no step is left.
    fn retry_region(
        &mut self,
        sizing: &mut Sizing,
        kept_bytes: u32,
        failure: Failure,
        during: Pass,
    ) -> bool;

    /// Is shown the function once it has its tables.
    fn prepare(&self, function: &mut Function);

    /// Compiles a region, and gives the offset of its code.
    fn compile_region(
        &mut self,
        function: &mut Function,
        scratch: &mut Arena,
        labels: &mut [Symbol],
        sizing: &mut Sizing,
        is_first: bool,
    ) -> Result<u32, (Failure, Pass)>;
}
