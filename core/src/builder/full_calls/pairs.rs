//! Two results, as the values that carry a C structure of those two fields.

use crate::builder::{BinaryOp, Builder, Signature, Type, Value};
use crate::ir::Kind;
use crate::machine::Description;

pub(super) struct Pair {
    fields: [Type; 2],
    /// They take the registers that arguments of these types would. A single one holds both fields.
    pub carriers: [Option<Type>; 2],
    /// The second field's first bit in the structure.
    second_bit: u32,
    /// If not, C would return the structure through memory.
    pub is_as_in_c: bool,
}

const fn integer_of(bytes: u32) -> Type {
    if bytes == 8 { Type::I64 } else { Type::I32 }
}

const fn is_float(of: Type) -> bool {
    matches!(of, Type::F32 | Type::F64)
}

fn bytes_of(target: &Description, of: Type) -> u32 {
    of.narrowness().map_or(of.kind(target).bytes(), |(bytes, _)| bytes.into())
}

impl Pair {
    fn new(target: &Description, signature: &Signature) -> Option<Self> {
        let fields @ [first, second] = [signature.result()?, signature.second_result()?];
        let (word, size) = (target.pointer_bytes(), |of| bytes_of(target, of));
        let takes_float_register = |of| is_float(of) && size(of) <= target.abi.float_bytes.into();
        // RISC-V's rule for a float beside an integer does not cover a pointer.
        let takes_register =
            |of| takes_float_register(of) || (!is_float(of) && of != Type::Ptr && size(of) <= word);
        let is_split = fields.into_iter().any(takes_float_register)
            && fields.into_iter().all(takes_register)
            && (target.abi.splits_mixed_structures || first == second);
        let second_offset = size(first).next_multiple_of(size(second));
        let bytes = second_offset + size(second);
        let carrier =
            |of| if is_split && is_float(of) { of } else { integer_of(size(of).max(word)) };
        let carriers = [Some(carrier(first)), (is_split || bytes > word).then(|| carrier(second))];
        let is_as_in_c = is_split || bytes <= 2 * word;
        Some(Self { fields, carriers, second_bit: 8 * second_offset, is_as_in_c })
    }
}

impl Builder<'_> {
    /// The types of the values that a compiled function's returns list.
    #[doc(hidden)]
    pub fn result_kinds(target: &Description, signature: &Signature) -> impl Iterator<Item = Kind> {
        let types =
            Pair::new(target, signature).map_or([signature.result(), None], |it| it.carriers);
        types.into_iter().flatten().map(|of| of.kind(target))
    }

    pub(super) fn pair_of(&self, signature: &Signature) -> Option<Pair> {
        let pair = Pair::new(self.function.target, signature)?;
        Some(if self.is_simulated() {
            Pair { carriers: pair.fields.map(Some), ..pair }
        } else {
            pair
        })
    }

    /// Gives a value for each carrier.
    pub(super) fn pack(&mut self, pair: &Pair, fields: [Value; 2]) -> [Value; 2] {
        let [first, second] = [0, 1].map(|index| {
            let (of, mut field) = (pair.fields[index], fields[index]);
            let carrier = pair.carriers[index].or(pair.carriers[0]).unwrap_or(of);
            self.expect(field, self.kind(of));
            if let Some((bytes, _)) = of.narrowness() {
                field = self.extend_low(field, bytes, false);
            } else if is_float(of) && carrier != of {
                field = self.bitcast(field, integer_of(bytes_of(self.function.target, of)));
            }
            self.convert_unsigned(field, carrier)
        });
        let [Some(whole), None] = pair.carriers else { return [first, second] };
        let distance = self.constant(whole, pair.second_bit.into());
        let raised = self.binary(BinaryOp::ShiftLeft, second, distance);
        [self.binary(BinaryOp::Or, first, raised), Value::NONE]
    }

    /// The bits of a carrier that no field covers may be anything.
    pub(super) fn unpack(&mut self, pair: &Pair, carried: [Option<Value>; 2]) -> [Value; 2] {
        let first = carried[0].unwrap_or(Value::NONE);
        let second = carried[1].unwrap_or_else(|| {
            let distance = self.constant(self.type_of(first), pair.second_bit.into());
            self.binary(BinaryOp::ShiftRightUnsigned, first, distance)
        });
        [(first, pair.fields[0]), (second, pair.fields[1])].map(|(carrier, of)| {
            if !is_float(of) || self.type_of(carrier) == of {
                return self.convert(carrier, of);
            }
            let bits = self.convert(carrier, integer_of(bytes_of(self.function.target, of)));
            self.bitcast(bits, of)
        })
    }
}
