//! How a front end describes a function.

#[cfg(feature = "atomics")]
mod atomics;
mod bits;
mod calls;
mod control;
mod dominance;
mod entry;
mod faults;
#[cfg(feature = "full-calls")]
mod full_calls;
mod homes;
mod memory;
mod operations;
mod pinned;
#[cfg(feature = "specialise")]
mod promotion;
mod regions;
mod resume;
mod sink;
#[cfg(feature = "specialise")]
mod specialise;
mod ssa;
mod types;
mod variables;
#[cfg(feature = "vectors")]
mod vectors;
#[cfg(feature = "specialise")]
mod wide_switch;

pub use control::Label;
#[cfg(feature = "positions")]
pub(crate) use faults::Details;
pub(crate) use faults::Thing;
#[cfg(feature = "full-calls")]
pub use full_calls::Callee;
pub use memory::{Access, Data, StackSlot};
pub use operations::{BinaryOp, UnaryOp};
pub use resume::JumpTable;
pub use sink::Request;
pub(crate) use sink::{IN_FRAME, IN_SSA, Method, RegionSink, Sizing};
pub use types::{Signature, Type, Value};
pub use variables::Variable;

use crate::arena::{Arena, List};
use crate::edit::Inserter;
use crate::error::{Error, Failure, Misuse, Pass};
use crate::ir::generic::*;
use crate::ir::{Block, ClassId, Function, Inst, InstId, Kind, Opcode, Reg, linked};
use control::LabelTable;
use variables::VariableData;

/// Builds one function, in the order in which an assembler would read it.
///
/// An operation gives a [`Value`], which never changes. What does change lives in a [`Variable`];
/// the parameters are the first variables. Control flow goes by [`Label`], in any shape. Code that
/// cannot be reached is dropped.
///
/// No method fails. The first fault is remembered, later calls do nothing, and compiling reports it.
///
/// A function too long for the arena is compiled in regions: call [`Self::cut_if_full`] wherever
/// no `Value` is needed any more, such as between statements.
///
/// ```
/// use thimble_core::{Access, Builder, IntCondition, Type};
///
/// /// Builds `fn(start: *const i16, end: *const i16) -> i32`, which adds up the samples between.
/// fn sum(builder: &mut Builder) {
///     let (next, total) = (builder.parameter_variable(0), builder.variable(Type::I32));
///     let (again, done) = (builder.label(), builder.label());
///     builder.bind_loop(again);
///     let (pointer, end) = (builder.get(next), builder.parameter(1));
///     let is_at_end = builder.compare(IntCondition::Equal, pointer, end);
///     builder.branch_if(is_at_end, done);
///
///     let sample = builder.load(Access::new(Type::I32).narrow_signed(2), pointer);
///     let (so_far, stride) = (builder.get(total), builder.i32(2));
///     let (sum, advanced) = (builder.add(so_far, sample), builder.offset(pointer, stride));
///     builder.set(total, sum);
///     builder.set(next, advanced);
///     builder.jump(again);
///     builder.seal(again);
///
///     builder.bind(done);
///     let result = builder.get(total);
///     builder.ret(Some(result));
/// }
/// ```
pub struct Builder<'a> {
    sink: &'a mut dyn RegionSink,
    sizing: &'a mut Sizing,
    function: Function<'a>,
    scratch: Arena<'a>,
    variables: List<'a, VariableData>,
    labels: LabelTable<'a>,
    /// Blocks are made when first named. This is the order in which they were placed.
    order: List<'a, Block>,
    /// The end of the block being filled, or `NONE` where control cannot reach.
    end: InstId,
    /// The position in `order` from which each block is the only way into the next.
    chain_start: u16,
    /// An estimate of the instruction rows that the region will need.
    weight: usize,
    /// Tells this region's values from all others.
    region_tag: u16,
    function_tag: u16,
    regions: u32,
    /// The offset of the function's entry, or of its last region, once that is compiled.
    last_region: Option<u32>,
    /// How long the code was when a client that can go back last entered a region.
    kept_code_bytes: u32,
    /// If not `NONE`, the next cut goes on by a jump to this address.
    onward_address: Reg,
    /// Stack slots start as zeros.
    clears_frame: bool,
    /// The front end is not trusted to keep values dominated, or has made blocks that may be
    /// unreachable.
    check_dominance: bool,
    result: Option<Kind>,
    #[cfg(feature = "full-calls")]
    signature: Signature<'a>,
    own_symbol: Option<u32>,
    failure: Option<(Failure, Pass)>,
    #[cfg(feature = "specialise")]
    specialises: bool,
    #[cfg(feature = "specialise")]
    facts: specialise::Facts<'a>,
    /// The signatures of the functions that it is compiled with.
    group: &'a [Signature<'a>],
    #[cfg(feature = "images")]
    externals: Option<&'a [(&'a str, usize)]>,
    #[cfg(feature = "positions")]
    position: Option<u32>,
}

impl core::fmt::Debug for Builder<'_> {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        out.debug_struct("Builder").field("status", &self.status()).finish_non_exhaustive()
    }
}

impl Builder<'_> {
    /// The first fault so far. A long front end can look at it to stop early.
    pub fn status(&self) -> Result<(), Error> {
        self.failure.map_or(Ok(()), |(failure, pass)| Err(failure.during(pass)))
    }

    /// Whether [`Self::status`] is an error.
    #[doc(hidden)]
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Gives the function up: compiling ends with [`Error::Abandoned`].
    pub fn abandon(&mut self) {
        self.fail(Failure::ABANDONED);
    }

    /// Whether control can reach the next operation.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.end != InstId::NONE
    }

    /// A value's type.
    pub fn type_of(&self, value: Value) -> Type {
        let known =
            value.register.is_physical() || value.register.index() < self.function.registers.len();
        if known { Type::of(self.function.kind_of(value.register)) } else { Type::I32 }
    }

    /// An integer's value, sign-extended, if it is plainly a constant.
    #[doc(hidden)]
    pub fn constant_value(&self, value: Value) -> Option<i64> {
        self.function.constant_value(value.register)
    }

    /// A 32-bit constant.
    pub fn i32(&mut self, value: i32) -> Value {
        self.constant_of(Kind::I32, value.into())
    }

    /// A 64-bit constant.
    pub fn i64(&mut self, value: i64) -> Value {
        self.constant_of(Kind::I64, value)
    }

    /// A single-precision constant.
    pub fn f32(&mut self, value: f32) -> Value {
        self.constant(Type::F32, value.to_bits().into())
    }

    /// A double-precision constant.
    pub fn f64(&mut self, value: f64) -> Value {
        self.constant(Type::F64, value.to_bits())
    }

    /// The constant with these bits. A narrower type takes the low ones, and a vector has zeros above them.
    pub fn constant(&mut self, of: Type, bits: u64) -> Value {
        #[cfg(feature = "vectors")]
        if of == Type::V128 {
            return self.v128(bits.into());
        }
        let constant = self.constant_of(self.kind(of), bits as i64);
        self.extend(constant, of)
    }

    /// Extends an `I32` from the low bits that an 8- or 16-bit type has. Other types change nothing.
    #[inline(always)]
    fn extend(&mut self, value: Value, of: Type) -> Value {
        match of.narrowness() {
            None => value,
            Some((bytes, is_signed)) => self.extend_low(value, bytes, is_signed),
        }
    }

    fn extend_low(&mut self, value: Value, bytes: u8, is_signed: bool) -> Value {
        if is_signed {
            return self.sign_extend_low(value, 8 * u32::from(bytes));
        }
        let mask = self.i32((1 << (8 * bytes)) - 1);
        self.binary(BinaryOp::And, value, mask)
    }

    /// Whether the function is only to be interpreted, which takes calls as they were written.
    #[cfg(feature = "full-calls")]
    fn is_simulated(&self) -> bool {
        #[cfg(feature = "workstation")]
        return self.sizing.is_simulated;
        #[cfg(not(feature = "workstation"))]
        false
    }

    #[inline(never)]
    fn constant_of(&mut self, kind: Kind, value: i64) -> Value {
        if self.has_failed() {
            return self.value(Reg::NONE);
        }
        let earlier = self.function.registers.len();
        let constant = self.write(|inserter| inserter.constant(kind, value));
        if constant.register.index() == earlier {
            self.weight += self.cost(kind);
        }
        constant
    }

    /// Lets an inserter append to the block that is being filled.
    #[inline(always)]
    fn write(&mut self, write: impl FnOnce(&mut Inserter) -> Reg) -> Value {
        let mut inserter = Inserter::new(&mut self.function, self.end);
        let register = write(&mut inserter);
        let status = inserter.status();
        self.keep(status);
        self.value(register)
    }

    #[inline]
    fn kind(&self, of: Type) -> Kind {
        of.kind(self.function.target)
    }

    #[inline]
    fn value(&self, register: Reg) -> Value {
        Value { register, region_tag: self.region_tag }
    }

    /// A value's type, having checked that it belongs to this region and is not a vector.
    #[inline(never)]
    fn checked_kind(&mut self, value: Value) -> Kind {
        match self.own_kind(value) {
            Some(kind) => self.scalar(kind),
            None => self.pinned_kind(value),
        }
    }

    /// The same for any type.
    #[inline(always)]
    fn any_checked_kind(&mut self, value: Value) -> Kind {
        if self.is_vector(value) { Kind::V128 } else { self.checked_kind(value) }
    }

    #[inline(always)]
    fn is_vector(&self, value: Value) -> bool {
        linked::VECTORS && self.own_kind(value) == Some(Kind::V128)
    }

    /// Refuses a vector.
    #[inline(always)]
    fn scalar(&mut self, kind: Kind) -> Kind {
        #[cfg(feature = "vectors")]
        if kind.is_vector() {
            self.fail(Misuse::Vector.into());
            return Kind::I32;
        }
        kind
    }

    #[inline(always)]
    fn own_kind(&self, value: Value) -> Option<Kind> {
        let row = self.function.registers.get(value.register.index())?;
        (value.region_tag == self.region_tag).then_some(row.kind)
    }

    #[inline(never)]
    fn pinned_kind(&mut self, value: Value) -> Kind {
        if !value.register.is_physical() || self.function.convention().context == Reg::NONE {
            self.fail(Misuse::StaleValue.into());
        }
        self.function.target.machine.pointer
    }

    #[inline(always)]
    fn expect(&mut self, value: Value, kind: Kind) -> Reg {
        self.check_kind(value, kind);
        value.register
    }

    #[inline(never)]
    fn check_kind(&mut self, value: Value, kind: Kind) {
        if self.own_kind(value) != Some(kind) {
            self.check_kind_of_unusual(value, kind);
        }
    }

    /// Apart, so that the usual case needs no frame.
    #[inline(never)]
    fn check_kind_of_unusual(&mut self, value: Value, kind: Kind) {
        let found = self.any_checked_kind(value);
        self.require_type(found == kind, Thing::Type(Type::of(kind)), found);
    }

    #[inline]
    fn require(&mut self, holds: bool, otherwise: Misuse) {
        if !holds {
            self.fail(otherwise.into());
        }
    }

    /// Makes the rest of the function unreachable, so that later calls do nothing.
    #[cold]
    #[inline(never)]
    fn fail(&mut self, failure: Failure) {
        #[cfg(feature = "positions")]
        if !self.has_failed() {
            self.sizing.details.position = self.position;
        }
        self.failure.get_or_insert((failure, Pass::Build));
        self.end = InstId::NONE;
    }

    #[inline]
    fn keep<T>(&mut self, result: Result<T, Failure>) -> Option<T> {
        result.map_err(|failure| self.fail(failure)).ok()
    }

    /// About how many instructions an operation on this type becomes.
    #[inline(always)]
    fn cost(&self, kind: Kind) -> usize {
        match self.function.target.class_for(kind) {
            ClassId::NONE if kind.is_vector() => 6,
            ClassId::NONE => 4,
            _ => 1,
        }
    }

    #[inline(always)]
    fn append(&mut self, inst: Inst) -> InstId {
        self.append_from(&inst)
    }

    #[inline(never)]
    fn append_from(&mut self, inst: &Inst) -> InstId {
        if !self.is_reachable() {
            return InstId::NONE;
        }
        self.note_appending(1);
        let inserted = self.function.insert_from(self.end, inst);
        self.keep(inserted).unwrap_or(InstId::NONE)
    }

    #[inline(always)]
    fn note_appending(&mut self, weight: usize) {
        self.weight += weight;
        // What is inserted takes the position of the instruction that follows it.
        #[cfg(feature = "positions")]
        self.function.positions.set(self.end, self.position);
    }

    /// Appends an instruction, with a new register in its first slot.
    #[inline(always)]
    fn define(&mut self, kind: Kind, inst: Inst) -> Value {
        self.define_from(kind, &inst)
    }

    #[inline(never)]
    fn define_from(&mut self, kind: Kind, inst: &Inst) -> Value {
        if !self.is_reachable() {
            return self.constant_of(kind, 0);
        }
        self.note_appending(self.cost(kind));
        let made = self.function.insert_definition(self.end, kind, inst);
        let register = self.keep(made).unwrap_or(Reg::NONE);
        self.value(register)
    }

    /// Adds the weight of what replaces an operation, if the target lacks it.
    #[inline(never)]
    fn weigh_expansion(&mut self, opcode: Opcode, kind: Kind, operand: Reg, weight: u8) {
        let (target, from) = (self.function.target, self.function.kind_of(operand));
        if !target.legal.allows(opcode, kind, from) {
            self.weight += usize::from(weight);
        }
    }

    #[inline(never)]
    fn compute(&mut self, kind: Kind, opcode: Opcode, [a, b]: [Reg; 2], immediate: i32) -> Value {
        if !self.is_reachable() {
            return self.constant_of(kind, 0);
        }
        let write = |builder: &mut Self| {
            if let Some(&weight @ 1..) = EXPANSION_WEIGHTS.get(opcode.index()) {
                builder.weigh_expansion(opcode, kind, a, weight);
            }
            builder.note_appending(builder.cost(kind));
            builder.write(|inserter| inserter.operation(opcode, kind, a, b, immediate))
        };
        #[cfg(feature = "specialise")]
        return self.specialise_operation((opcode, [a, b], immediate), kind, write);
        #[cfg(not(feature = "specialise"))]
        write(self)
    }
}
