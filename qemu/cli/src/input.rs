//! Reads the files that commands take.

use std::fmt::Display;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use thimble_core::saved::{ImageError, SavedImage};
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};

/// A program to compile.
#[derive(Clone)]
pub enum Input {
    Wasm(Vec<u8>),
    Mir(String),
    Image(Vec<u8>),
}

impl Input {
    /// Whether the file is named as a saved image, or starts as one, as a dump of flash may.
    pub fn is_image(path: &Path) -> bool {
        let mut start = [0; 8];
        // Looking into a pipe would use it up.
        let is_read = path.is_file()
            && fs::File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok();
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("image"))
            || (is_read && SavedImage::open(&start).err() != Some(ImageError::Absent))
    }

    /// The module, unless this is MIR or an image that does not hold all of one.
    pub fn wasm(&self) -> Result<&[u8]> {
        match self {
            Self::Wasm(wasm) => Ok(wasm),
            Self::Image(bytes) => Ok(SavedImage::open(bytes)?.wasm()?),
            Self::Mir(_) => bail!("this is not WebAssembly"),
        }
    }

    /// Goes by the extension, in either case. WebAssembly text is assembled here, not validated.
    pub fn read(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            _ if Self::is_image(path) => {
                let bytes = read_bytes(path)?;
                let image = SavedImage::open(&bytes).map_err(|error| in_file(path, error))?;
                Ok(Self::Image(image.bytes().to_vec()))
            }
            Some("wasm") => Ok(Self::Wasm(read_bytes(path)?)),
            Some("wat") => {
                let text = read_text(path)?;
                assemble(&text).map(Self::Wasm).map_err(|error| locate(error, path, &text))
            }
            Some("mir") => Ok(Self::Mir(read_text(path)?)),
            Some("wast") => bail!("{} is a script: run it with `thimble wast`", path.display()),
            _ => bail!("{} does not end in .wasm, .wat, .mir or .image", path.display()),
        }
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The file's text, without a byte-order mark and with plain line ends.
pub fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read_bytes(path)?);
    let text = text.with_context(|| format!("{} is not UTF-8 text", path.display()))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(&text).replace("\r\n", "\n"))
}

/// The binary form of a module in WebAssembly text.
pub fn assemble(text: &str) -> Result<Vec<u8>, wast::Error> {
    parser::parse::<wast::Wat>(&tokens(text)?)?.encode()
}

pub(crate) fn tokens(text: &str) -> Result<ParseBuffer<'_>, wast::Error> {
    let mut lexer = Lexer::new(text);
    // Any character may stand in a name.
    lexer.allow_confusing_unicode(true);
    ParseBuffer::new_with_lexer(lexer)
}

/// A syntax error, with its file and line.
pub(crate) fn locate(error: wast::Error, path: &Path, text: &str) -> anyhow::Error {
    let (line, column) = error.span().linecol_in(text);
    in_file(path, format!("{}:{}: {}", line + 1, column + 1, error.message()))
}

/// Puts a file's name before a message, which may start with a line and a column.
pub fn in_file(path: &Path, message: impl Display) -> anyhow::Error {
    let message = format!("{message:#}");
    let space = if message.starts_with(|c: char| c.is_ascii_digit()) { "" } else { " " };
    anyhow!("{}:{space}{message}", path.display())
}
