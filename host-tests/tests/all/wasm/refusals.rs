//! A refusal names its cause and the byte where it lies.

use thimble_wasm::{Category, Cause, Error, Module, Options, limits};

use super::loading::compile;
use super::{assemble, compiler, validate};

fn refusal(wasm: &[u8], arena_bytes: usize) -> (Cause, usize) {
    match validate(&mut compiler(arena_bytes), wasm) {
        Err(Error::Refused { cause, offset, .. }) => (cause, offset as usize),
        other => panic!("not refused: {other:?}"),
    }
}

#[test]
fn the_offset_is_that_of_the_faulty_operator() {
    let wasm = assemble("(module (func (result i32) i32.const 1 i64.const 2 i32.add))");
    assert_eq!(refusal(&wasm, 4096), (Cause::TypeMismatch, wasm.len() - 2));
    let message = validate(&mut compiler(4096), &wasm).unwrap_err().to_string();
    assert_eq!(message, format!("type mismatch, at byte offset {}", wasm.len() - 2));
}

#[test]
fn a_truncated_section_is_blamed_on_its_length() {
    let wasm = assemble("(module (memory 1))");
    assert_eq!(refusal(&wasm[..wasm.len() - 1], 4096), (Cause::Length, 9));
    assert_eq!(refusal(&wasm[..6], 4096), (Cause::UnexpectedEnd, 6));
}

#[test]
fn later_proposals_are_refused_by_name() {
    for (fields, cause) in [
        ("(func unreachable i8x16.relaxed_swizzle drop)", Cause::RelaxedSimd),
        ("(memory 1 1 shared)", Cause::Threads),
        ("(func atomic.fence)", Cause::Threads),
        ("(func try catch_all end)", Cause::LegacyExceptions),
        ("(type (func)) (func (param (ref null 0)))", Cause::FunctionReferences),
        ("(func (param nullexnref))", Cause::GarbageCollection),
        ("(func (param (ref func)))", Cause::FunctionReferences),
        ("(type (struct))", Cause::GarbageCollection),
        ("(memory i64 1)", Cause::Memory64),
        ("(global i32 (i32.const 1)) (global i32 (global.get 0))", Cause::OwnGlobalInConstant),
        ("(func unreachable i64.mul_wide_u)", Cause::WideArithmetic),
    ] {
        assert_eq!(refusal(&assemble(&format!("(module {fields})")), 4096).0, cause, "{fields}");
        assert_eq!(cause.category(), Category::Unsupported);
    }
    assert_eq!(refusal(b"\0asm\x0d\0\x01\0", 4096).0, Cause::Components);
}

#[test]
fn each_limit_is_reached_and_not_passed() {
    type Fields = fn(usize) -> String;
    let cases: [(usize, Cause, Fields); 10] = [
        (limits::PARAMETERS, Cause::TooManyParameters, |n| {
            format!("(func (param {}))", "i32 ".repeat(n))
        }),
        (limits::LOCALS, Cause::TooManyLocals, |n| format!("(func (local {}))", "i32 ".repeat(n))),
        (limits::NESTING, Cause::NestingTooDeep, |n| {
            format!("(func {} {})", "block ".repeat(n), "end ".repeat(n))
        }),
        (limits::OPERANDS, Cause::TooManyOperands, |n| {
            format!("(func {} return)", "i32.const 0 ".repeat(n))
        }),
        (limits::TABLES, Cause::TooManyTables, |n| "(table 0 funcref)".repeat(n)),
        (limits::MEMORIES, Cause::TooManyMemories, |n| "(memory 0)".repeat(n)),
        (limits::CATCHES, Cause::TooManyCatches, |n| {
            format!("(func try_table {} end)", "(catch_all 0)".repeat(n))
        }),
        (limits::CONSTANT_OPERANDS, Cause::ConstantTooLong, |n| {
            format!("(global i32 {} {})", "i32.const 1 ".repeat(n), "i32.add ".repeat(n - 1))
        }),
        (limits::CONSTANT_OPERATORS / 2, Cause::ConstantTooLong, |n| {
            format!("(global i64 i64.const 1 {})", "i64.const 3 i64.mul ".repeat(n - 1))
        }),
        (limits::TYPES, Cause::TooManyTypes, |n| "(type (func))".repeat(n)),
    ];
    for (limit, cause, fields) in cases {
        let module = |count| assemble(&format!("(module {})", fields(count)));
        assert_eq!(validate(&mut compiler(128 << 10), &module(limit)), Ok(()), "{cause}");
        assert_eq!(refusal(&module(limit + 1), 128 << 10).0, cause);
    }
}

#[test]
fn a_table_or_memory_past_its_limit_is_refused_as_the_module_loads() {
    let table = |length| assemble(&format!("(module (table {length} funcref))"));
    assert_eq!(validate(&mut compiler(4096), &table(limits::TABLE_ELEMENTS)), Ok(()));
    assert_eq!(refusal(&table(limits::TABLE_ELEMENTS + 1), 4096).0, Cause::TableTooLarge);
    let memory = |pages| assemble(&format!("(module (memory {pages}))"));
    assert_eq!(validate(&mut compiler(4096), &memory(32_767)), Ok(()));
    assert_eq!(refusal(&memory(32_768), 4096).0, Cause::MemoryTooLarge);
}

#[test]
fn a_small_arena_is_named_with_a_size_that_would_do() {
    let nested = |opening: &str, count| opening.repeat(count) + &"end ".repeat(count);
    let locals = format!("(local {})", "i32 ".repeat(limits::LOCALS));
    let operands = "i32.const 0 ".repeat(limits::OPERANDS - 1);
    let conditionals = nested("i32.const 1 if ", limits::NESTING);
    for (body, cause) in [
        (locals.clone(), Cause::ArenaForLocals),
        (nested("block ", limits::NESTING), Cause::ArenaForNesting),
        // The validator has room for these, and the translator has not.
        (nested("i32.const 1 if ", 1300), Cause::ArenaForNesting),
        (format!("{operands} return"), Cause::ArenaForOperands),
        (format!("{locals} {operands} {conditionals} return"), Cause::ArenaForLocals),
    ] {
        let wasm = assemble(&format!("(module (func {body}))"));
        let compile_in = |bytes| compile(&mut compiler(bytes), &wasm, 1 << 20, Options::new());
        let error = compile_in(16 << 10).unwrap_err();
        let Error::Refused { cause: found, enough_arena_bytes: Some(bytes), .. } = error else {
            panic!("{error}");
        };
        assert_eq!(found, cause);
        assert!(error.to_string().ends_with(&format!("an arena of {bytes} bytes would do")));
        assert_eq!(compile_in(bytes as usize).map(drop), Ok(()), "{cause}");
    }
}

#[test]
fn a_count_is_checked_against_the_bytes_before_it_sizes_anything() {
    let five_thousand_types = b"\0asm\x01\0\0\0\x01\x02\x88\x27";
    let error = Module::storage_bytes(five_thousand_types).unwrap_err();
    assert!(matches!(error, Error::Refused { cause: Cause::Length, offset: 10, .. }), "{error}");
}

#[test]
fn the_storage_asked_for_is_enough_at_any_alignment() {
    let wasm = assemble(r#"(module (table 1 funcref) (memory 1) (func) (data "x") (elem func 0))"#);
    let (needed, compiler) = (Module::storage_bytes(&wasm).unwrap(), &mut compiler(4096));
    let mut storage = vec![0xff; needed + 8];
    for skew in 0..8 {
        assert_eq!(Module::validate(compiler, &wasm, &mut storage[skew..][..needed]), Ok(()));
    }
    let error = Module::validate(compiler, &wasm, &mut storage[..needed - 1]).unwrap_err();
    assert!(matches!(error, Error::Storage { needed_bytes, .. } if needed_bytes == needed));
}
