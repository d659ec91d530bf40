//! As much YAML as MIR's wrapper uses: maps and lists, in block and flow style, and literal blocks.

use super::error::{Reading, offset_in, refuse};
use alloc::vec::Vec;

/// MIR nests three deep. The limit bounds the recursion below.
const DEEPEST: usize = 8;

pub enum Node<'t> {
    /// Without its quotes. A literal block is a scalar too.
    Scalar(&'t str),
    List(&'t str, Vec<Node<'t>>),
    Map(&'t str, Vec<(&'t str, Node<'t>)>),
}

impl<'t> Node<'t> {
    pub fn at(&self) -> &'t str {
        let (Self::Scalar(at) | Self::List(at, _) | Self::Map(at, _)) = self;
        at
    }

    pub fn is_default(&self) -> bool {
        match self {
            Self::Scalar(text) => matches!(*text, "" | "false" | "0" | "default"),
            Self::List(_, items) => items.is_empty(),
            Self::Map(_, entries) => entries.is_empty(),
        }
    }

    pub fn text(&self) -> Reading<'t, &'t str> {
        match self {
            Self::Scalar(text) => Ok(text),
            _ => refuse!(self.at(), "expected a single value"),
        }
    }

    pub fn flag(&self) -> Reading<'t, bool> {
        match self.text()? {
            "true" | "True" | "TRUE" => Ok(true),
            "false" | "False" | "FALSE" => Ok(false),
            other => refuse!(other, "expected true or false, found '{other}'"),
        }
    }

    pub fn number(&self) -> Reading<'t, u32> {
        let text = self.text()?;
        match text.parse() {
            Ok(number) => Ok(number),
            Err(_) => refuse!(text, "expected an unsigned number, found '{text}'"),
        }
    }

    pub fn items(&self) -> Reading<'t, &[Self]> {
        match self {
            Self::List(_, items) => Ok(items),
            Self::Scalar("") => Ok(&[]),
            _ => refuse!(self.at(), "expected a list"),
        }
    }

    pub fn entries(&self) -> Reading<'t, &[(&'t str, Self)]> {
        match self {
            Self::Map(_, entries) => Ok(entries),
            Self::Scalar("") => Ok(&[]),
            _ => refuse!(self.at(), "expected keys and values"),
        }
    }
}

/// Each document that is a map. One that is a literal block holds LLVM IR, and is skipped.
pub fn documents(text: &str) -> Reading<'_, Vec<Node<'_>>> {
    let mut parser = Parser { text, rest: text };
    let mut documents = Vec::new();
    while let Some(indent) = parser.next_content() {
        if parser.at_marker() {
            parser.rest = &parser.rest[3..];
            parser.skip_spaces();
            if parser.rest.starts_with('|') {
                parser.literal_block(0);
            }
        } else {
            documents.push(parser.block_map(indent, 0)?);
        }
    }
    Ok(documents)
}

struct Parser<'t> {
    text: &'t str,
    rest: &'t str,
}

impl<'t> Parser<'t> {
    fn take(&mut self, length: usize) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn eat(&mut self, expected: char) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    fn line(&self) -> &'t str {
        &self.rest[..self.rest.find(['\n', '\r']).unwrap_or(self.rest.len())]
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
    }

    fn column(&self) -> usize {
        let before = &self.text[..offset_in(self.text, self.rest)];
        before.len() - before.rfind(['\n', '\r']).map_or(0, |end| end + 1)
    }

    /// Skips blanks and comments, and gives the column of what follows.
    fn next_content(&mut self) -> Option<usize> {
        loop {
            // Files that were joined keep their byte-order marks.
            self.rest =
                self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            if !self.rest.starts_with(['#', ';']) {
                return (!self.rest.is_empty()).then(|| self.column());
            }
            self.take(self.line().len());
        }
    }

    fn at_marker(&self) -> bool {
        let word = self.rest.split(char::is_whitespace).next();
        matches!(word, Some("---" | "..."))
    }

    /// From a `|` to the next line that is indented no more than its key.
    fn literal_block(&mut self, key_column: usize) -> &'t str {
        self.take(self.line().len());
        let start = self.rest;
        while self.next_content().is_some_and(|column| column > key_column) {
            self.take(self.line().len());
        }
        &start[..start.len() - self.rest.len()]
    }

    fn block_map(&mut self, column: usize, depth: usize) -> Reading<'t, Node<'t>> {
        let (at, mut entries) = (self.rest, Vec::<(&str, Node)>::new());
        while let Some(next) = self.next_content().filter(|&next| next >= column)
            && !self.at_marker()
        {
            let line = self.line();
            let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
            let key = line.split_once(':').map(|(key, _)| key).filter(|key| is_key(key.trim_end()));
            let Some(key) = key.filter(|_| next == column) else {
                return refuse!(
                    line,
                    "expected a key such as 'name:' or 'body:' at this indentation"
                );
            };
            self.take(key.len() + 1);
            let key = key.trim_end();
            if entries.iter().any(|(earlier, _)| *earlier == key) {
                return refuse!(key, "the key '{key}' is repeated; '---' starts another function");
            }
            entries.push((key, self.block_value(column, depth + 1)?));
        }
        Ok(Node::Map(at, entries))
    }

    fn block_value(&mut self, key_column: usize, depth: usize) -> Reading<'t, Node<'t>> {
        self.skip_spaces();
        if depth > DEEPEST {
            return refuse!(self.rest, "values are nested too deeply");
        }
        if self.rest.starts_with('|') {
            return Ok(Node::Scalar(self.literal_block(key_column)));
        }
        if !self.line().is_empty() && !self.rest.starts_with('#') {
            return self.flow(false, depth);
        }
        let empty = &self.rest[..0];
        match self.next_content() {
            Some(column) if column >= key_column && self.at_item() => {
                let (at, mut items) = (self.rest, Vec::new());
                while self.next_content() == Some(column) && self.at_item() {
                    self.take(1);
                    self.skip_spaces();
                    let is_map =
                        !self.rest.starts_with(['{', '[', '\'']) && self.line().contains(':');
                    items.push(match is_map {
                        true => self.block_map(self.column(), depth + 1)?,
                        false => self.flow(false, depth + 1)?,
                    });
                }
                Ok(Node::List(at, items))
            }
            Some(column) if column > key_column && self.rest.starts_with(['{', '[']) => {
                self.flow(false, depth)
            }
            Some(column) if column > key_column => self.block_map(column, depth),
            _ => Ok(Node::Scalar(empty)),
        }
    }

    fn at_item(&self) -> bool {
        self.rest.strip_prefix('-').is_some_and(|rest| rest.starts_with([' ', '\t']))
    }

    fn flow(&mut self, inside: bool, depth: usize) -> Reading<'t, Node<'t>> {
        let at = self.rest;
        if depth > DEEPEST {
            return refuse!(at, "values are nested too deeply");
        }
        let close = match at.chars().next() {
            Some('[') => ']',
            Some('{') => '}',
            _ => return self.scalar(inside).map(Node::Scalar),
        };
        self.take(1);
        let (mut items, mut entries) = (Vec::new(), Vec::new());
        while self.next_content().is_some() && !self.rest.starts_with(close) {
            if close == ']' {
                items.push(self.flow(true, depth + 1)?);
            } else {
                let Some((key, _)) = self.line().split_once(':') else {
                    return refuse!(self.rest, "expected a key and a colon");
                };
                self.take(key.len() + 1);
                self.next_content();
                entries.push((key.trim_end(), self.flow(true, depth + 1)?));
            }
            self.next_content();
            if !self.eat(',') {
                break;
            }
        }
        if !self.eat(close) {
            return refuse!(self.rest, "expected ',' or '{close}'");
        }
        Ok(if close == ']' { Node::List(at, items) } else { Node::Map(at, entries) })
    }

    fn scalar(&mut self, inside: bool) -> Reading<'t, &'t str> {
        let line = self.line();
        if let Some(quote @ ('\'' | '"')) = line.chars().next() {
            let mut end = 1;
            while let Some(length) = line[end..].find(quote) {
                end += length + 1;
                if !line[end..].starts_with(quote) {
                    return Ok(&self.take(end)[1..end - 1]);
                }
                end += 1;
            }
            return refuse!(line, "the quote is not closed");
        }
        let line = &line[..line.find(" #").or(line.find("\t#")).unwrap_or(line.len())];
        let length = line.find([',', ']', '}']).filter(|_| inside).unwrap_or(line.len());
        Ok(self.take(length).trim_end())
    }
}
