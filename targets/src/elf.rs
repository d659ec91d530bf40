//! Wraps compiled code in an ELF object, so that ordinary tools can disassemble it.

use alloc::vec::Vec;
use core::ops::Range;
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};
use thimble_core::Target;
use thimble_core::workstation::{Listing, Placed};

/// What an object's header and attributes say about its target.
pub(crate) struct Machine {
    pub architecture: Architecture,
    pub flags: u32,
    /// The name, type and contents of a section that describes the processor.
    pub attributes: Option<(&'static str, u32, Vec<u8>)>,
}

fn machine(target: &Target) -> Option<Machine> {
    match target.name() {
        #[cfg(feature = "riscv")]
        "riscv32" | "riscv64" => Some(crate::riscv::object::machine(target)),
        #[cfg(feature = "hexagon")]
        "hexagon" => Some(crate::hexagon::object_machine(target)),
        "aarch64" => {
            Some(Machine { architecture: Architecture::Aarch64, flags: 0, attributes: None })
        }
        _ => None,
    }
}

/// A listed function as an ELF object: one `.text` section, with a symbol for the function and no
/// relocations. It is `None` only for a target that is not one of this crate's.
pub fn object_file(listing: &Listing) -> Option<Vec<u8>> {
    let (target, function, instructions) = listing.layout();
    object_file_of(target, listing.bytes(), core::slice::from_ref(function), instructions)
}

/// The same for several functions. What lies between the `instructions` is data.
pub fn object_file_of(
    target: &Target,
    code: &[u8],
    functions: &[Placed],
    instructions: &[Range<usize>],
) -> Option<Vec<u8>> {
    let Machine { architecture, flags: e_flags, attributes } = machine(target)?;
    let mut file = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    file.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
    let text = file.section_id(StandardSection::Text);
    file.append_section_data(text, code, 16);
    let mut add_symbol = |name: &str, bytes: Range<usize>, kind, scope| {
        let (name, flags) = (name.replace('\0', "_").into_bytes(), SymbolFlags::None);
        let (value, size) = (bytes.start as u64, bytes.len() as u64);
        let section = SymbolSection::Section(text);
        file.add_symbol(Symbol { name, value, size, kind, scope, weak: false, section, flags });
    };
    for Placed { name, bytes, entry } in functions {
        add_symbol(name, *entry..bytes.end, SymbolKind::Text, SymbolScope::Dynamic);
    }
    // Mapping symbols keep a disassembler out of tables and constants. Hexagon has no such
    // convention, but there a data symbol does the same.
    let is_hexagon = architecture == Architecture::Hexagon;
    let data_kind = if is_hexagon { SymbolKind::Data } else { SymbolKind::Label };
    let (mut data_start, end) = (0, code.len());
    for code in instructions.iter().chain([&(end..end)]) {
        if data_start < code.start {
            add_symbol("$d", data_start..data_start, data_kind, SymbolScope::Compilation);
        }
        if !code.is_empty() {
            add_symbol("$x", code.start..code.start, SymbolKind::Label, SymbolScope::Compilation);
        }
        data_start = code.end;
    }
    if let Some((name, kind, contents)) = attributes {
        let section = file.add_section(Vec::new(), name.into(), SectionKind::Elf(kind));
        file.append_section_data(section, &contents, 1);
    }
    file.write().ok()
}
