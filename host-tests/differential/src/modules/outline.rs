//! Reads a module's declarations from the text that `wasmprinter` writes, one to a line.

#[derive(Clone, Default)]
pub struct Signature<'a> {
    pub parameters: Vec<&'a str>,
    pub results: Vec<&'a str>,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub types: Vec<Signature<'a>>,
    /// The index of each function's type, the imported ones first.
    pub functions: Vec<usize>,
    pub imported: usize,
    /// The type of each table's elements.
    pub tables: Vec<&'static str>,
    pub globals: usize,
}

impl<'a> Signature<'a> {
    /// That of a type, a function or a block.
    pub fn of(line: &'a str) -> Self {
        let list = |key| field(line, key).map_or(Vec::new(), |list| list.split(' ').collect());
        Self { parameters: list("(param "), results: list("(result ") }
    }
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut outline = Self::default();
        for line in text.lines() {
            match keyword(line) {
                "(type" => outline.types.push(Signature::of(line)),
                "(func" | "(import" => outline.functions.push(type_index(line)),
                "(table" => outline.tables.push(element_type(line)),
                "(global" => outline.globals += 1,
                _ => {}
            }
            outline.imported += usize::from(keyword(line) == "(import");
        }
        outline
    }
}

pub fn keyword(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or("")
}

/// Whether a generated function starts here. The harness's have no number.
pub fn is_function(line: &str) -> bool {
    line.trim_start().starts_with("(func (;")
}

/// What lies between `key` and the next closing bracket.
pub fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_once(key)?.1.split(')').next()
}

pub fn type_index(line: &str) -> usize {
    field(line, "(type ").and_then(|index| index.parse().ok()).expect("the line names a type")
}

pub fn element_type(table: &str) -> &'static str {
    if table.contains("extern") { "externref" } else { "funcref" }
}
