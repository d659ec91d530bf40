//! The keys of a function's document, but for its body's content.

use super::error::{Reading, refuse};
use super::registers::parse_type;
use super::yaml::Node;
use crate::ir::{Frame, FrameObject, Kind, ObjectKind};
use crate::sandbox::Sandbox;
use crate::target::Target;
use alloc::vec::Vec;

/// Keys whose values follow from the body, or only matter to LLVM.
const IGNORED: &str = "alignment selected noPhis noVRegs liveins machineFunctionInfo \
    tracksDebugUserValues debugInstrRef failsVerification";
const IGNORED_IN_FRAME: &str = "maxAlignment adjustsStack hasCalls localFrameSize";
const IGNORED_IN_OBJECT: &str = "name isImmutable isAliased callee-saved-register \
    callee-saved-restored";
/// What LLVM prints until it has computed the size.
const UNKNOWN_SIZE: u32 = u32::MAX;
/// Every target keeps its stack pointer aligned to this, or to half of it.
const LARGEST_ALIGNMENT: u32 = 16;

#[derive(Default)]
pub struct Keys<'t> {
    pub name: &'t str,
    pub body: &'t str,
    pub legalized: bool,
    pub has_banks: bool,
    pub tracks_liveness: bool,
    pub is_ssa: Option<bool>,
    pub has_prologue: bool,
    /// Each declared register's id and class.
    pub registers: Vec<(&'t str, &'t str)>,
    pub objects: Vec<Object>,
    pub frame: Frame,
    pub parameters: Vec<Kind>,
    pub sandbox: Option<Sandbox>,
    pub epilogue_label: Option<u16>,
    pub far: bool,
}

#[derive(Clone, Copy)]
pub struct Object {
    pub id: u32,
    pub alignment: u32,
    pub object: FrameObject,
}

fn skip<'t>(key: &'t str, value: &Node<'t>, ignored: &str) -> Reading<'t, ()> {
    if value.is_default() || ignored.split(' ').any(|word| word == key) {
        return Ok(());
    }
    refuse!(key, "the key '{key}' is outside the supported subset of MIR")
}

impl<'t> Keys<'t> {
    pub fn read(target: &Target, document: &Node<'t>) -> Reading<'t, Self> {
        let mut keys = Self::default();
        let (mut name, mut body, mut stacks) = (None, None, Vec::new());
        for (key, value) in document.entries()? {
            match *key {
                // Printing could not write these so that they read back.
                "name" if value.text()?.contains(|c: char| c.is_control() || "'\"".contains(c)) => {
                    return refuse!(
                        value.at(),
                        "a name cannot hold a quote or a control character"
                    );
                }
                "name" => name = Some(value.text()?),
                "body" => body = Some(value.text()?),
                "legalized" => keys.legalized = value.flag()?,
                "regBankSelected" => keys.has_banks = value.flag()?,
                "tracksRegLiveness" => keys.tracks_liveness = value.flag()?,
                "isSSA" => keys.is_ssa = Some(value.flag()?),
                "registers" => keys.read_registers(value)?,
                "frameInfo" => keys.read_frame(value)?,
                "stack" | "fixedStack" => stacks.push((*key == "fixedStack", value)),
                "parameters" => {
                    for item in value.items()? {
                        keys.parameters.push(parse_type(target, item.text()?)?);
                    }
                }
                "sandbox" => keys.read_sandbox(value)?,
                "epilogueLabel" => match value.number()?.try_into() {
                    Ok(label) => keys.epilogue_label = Some(label),
                    Err(_) => return refuse!(value.at(), "the label is too large"),
                },
                "farReach" => keys.far = value.flag()?,
                _ => skip(key, value, IGNORED)?,
            }
        }
        (keys.name, keys.body) = match (name.filter(|name| !name.is_empty()), body) {
            (Some(name), Some(body)) => (name, body),
            (None, _) => return refuse!(document.at(), "the function has no 'name'"),
            (_, None) => return refuse!(document.at(), "the function has no 'body'"),
        };
        // With a prologue, the code addresses the stack pointer and the objects are history.
        if !keys.has_prologue || keys.body.contains("stack.") {
            keys.read_objects(&stacks)?;
        }
        Ok(keys)
    }

    fn read_registers(&mut self, list: &Node<'t>) -> Reading<'t, ()> {
        for item in list.items()? {
            let (mut id, mut class) = (None, "_");
            for (key, value) in item.entries()? {
                match *key {
                    "id" => id = value.number().and(value.text()).map(Some)?,
                    "class" => class = value.text()?,
                    _ => skip(key, value, "preferred-register")?,
                }
            }
            let Some(id) = id else { return refuse!(item.at(), "the register has no 'id'") };
            self.registers.push((id, class));
        }
        Ok(())
    }

    fn read_frame(&mut self, map: &Node<'t>) -> Reading<'t, ()> {
        for (key, value) in map.entries()? {
            let size = || match value.number()? {
                UNKNOWN_SIZE => Ok(0),
                bytes @ ..=Frame::LARGEST_BYTES => Ok(bytes),
                _ => refuse!(value.at(), "the frame is too large"),
            };
            match *key {
                "stackSize" => self.frame.total_bytes = size()?,
                "maxCallFrameSize" => self.frame.outgoing_bytes = size()?.next_multiple_of(16),
                "isCalleeSavedInfoValid" => self.has_prologue = value.flag()?,
                _ => skip(key, value, IGNORED_IN_FRAME)?,
            }
        }
        Ok(())
    }

    fn read_sandbox(&mut self, map: &Node<'t>) -> Reading<'t, ()> {
        let sandbox = self.sandbox.insert(Sandbox::default());
        for (key, value) in map.entries()? {
            match *key {
                "minimumMemory" => sandbox.minimum_memory_bytes = value.number()?,
                "canGrow" => sandbox.memory_can_grow = value.flag()?,
                "stackOverflowTrap" => sandbox.stack_overflow_code = Some(value.number()?),
                "registerHomes" => match value.number()?.try_into() {
                    Ok(count) => sandbox.register_homes = count,
                    Err(_) => return refuse!(value.at(), "there are not that many registers"),
                },
                _ => return refuse!(key, "a sandbox has no key '{key}'"),
            }
        }
        Ok(())
    }

    /// Objects keep a `local-offset` that the text gives, and the others go after those.
    fn read_objects(&mut self, stacks: &[(bool, &Node<'t>)]) -> Reading<'t, ()> {
        let mut unplaced = Vec::new();
        for &(fixed, list) in stacks {
            for item in list.items()? {
                let (found, is_placed) = read_object(item, fixed, self.has_prologue)?;
                if self.object(found.id, fixed).is_some() {
                    return refuse!(item.at(), "stack object {} is declared twice", found.id);
                }
                let end = found.object.offset_bytes.saturating_add(found.object.size_bytes);
                if end > Frame::LARGEST_BYTES || self.objects.len() == 1 << 12 {
                    return refuse!(item.at(), "the frame is too large");
                }
                match (fixed, is_placed) {
                    (true, _) => {}
                    (_, true) => self.frame.local_bytes = self.frame.local_bytes.max(end),
                    (_, false) => unplaced.push((self.objects.len(), item.at())),
                }
                self.objects.push(found);
            }
        }
        for (index, at) in unplaced {
            let Object { alignment, object, .. } = &mut self.objects[index];
            match self.frame.reserve(object.size_bytes, *alignment) {
                Some(offset) => object.offset_bytes = offset,
                None => return refuse!(at, "the frame is too large"),
            }
        }
        Ok(())
    }

    pub fn object(&self, id: u32, fixed: bool) -> Option<usize> {
        let is_fixed = |found: &Object| found.object.kind == ObjectKind::Incoming;
        self.objects.iter().position(|found| found.id == id && is_fixed(found) == fixed)
    }
}

fn read_object<'t>(item: &Node<'t>, fixed: bool, laid_out: bool) -> Reading<'t, (Object, bool)> {
    let kind = if fixed { ObjectKind::Incoming } else { ObjectKind::Local };
    let mut object = FrameObject { offset_bytes: 0, size_bytes: 0, kind };
    let (mut id, mut alignment, mut offset) = (None, None, None);
    for (key, value) in item.entries()? {
        match *key {
            "id" => id = Some(value.number()?),
            "size" => object.size_bytes = value.number()?,
            "alignment" => match value.number()? {
                bytes if bytes.is_power_of_two() && bytes <= LARGEST_ALIGNMENT => {
                    alignment = Some(bytes);
                }
                _ => return refuse!(value.at(), "an alignment must be 1, 2, 4, 8 or 16"),
            },
            "offset" if fixed && !laid_out => offset = Some(value.number()?),
            // LLVM's own local offsets are negative, and are only a plan.
            "local-offset" => offset = value.number().ok(),
            "offset" => {}
            "type" if value.text()? == "spill-slot" => {
                object.kind = if fixed { kind } else { ObjectKind::Spill };
            }
            "type" if !value.is_default() => {
                return refuse!(
                    value.at(),
                    "'{}' is outside the supported subset of MIR",
                    value.text()?
                );
            }
            _ => skip(key, value, IGNORED_IN_OBJECT)?,
        }
    }
    let Some(id) = id else { return refuse!(item.at(), "the stack object has no 'id'") };
    let alignment = alignment.unwrap_or(1 << (object.size_bytes | 8).trailing_zeros());
    object.offset_bytes = offset.unwrap_or(0);
    Ok((Object { id, alignment, object }, offset.is_some()))
}
