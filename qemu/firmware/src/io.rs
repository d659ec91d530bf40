//! Files in the emulator's working folder, the console among them.

use alloc::vec::Vec;
use core::ffi::CStr;
use core::fmt;
use core::sync::atomic::{AtomicUsize, Ordering};

use crate::arch::host;

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    Append,
}

/// The whole of the file `name`, or `None` if there is no such file.
pub fn read_file(name: &CStr) -> Option<Vec<u8>> {
    let handle = host::open(name, Access::Read)?;
    let mut bytes = Vec::new();
    let mut chunk = [0; 4096];
    loop {
        match host::read(handle, &mut chunk) {
            0 => return Some(bytes),
            length => bytes.extend_from_slice(&chunk[..length]),
        }
    }
}

/// A pipe or file to read from.
pub struct Input(usize);

impl Input {
    pub fn open(name: &CStr) -> Option<Self> {
        host::open(name, Access::Read).map(Self)
    }

    /// Waits for all of `buffer`, unless the input ends first.
    pub fn fill(&self, mut buffer: &mut [u8]) -> Option<()> {
        while !buffer.is_empty() {
            let length = Some(host::read(self.0, buffer)).filter(|&length| length != 0)?;
            buffer = buffer.get_mut(length..)?;
        }
        Some(())
    }
}

/// A file to append to, opened on first use. Nothing is buffered, so a crash loses nothing.
pub struct Output {
    name: &'static CStr,
    handle: AtomicUsize,
}

const NOT_OPEN: usize = usize::MAX;
const CANNOT_WRITE_STATUS: u8 = 103;

impl Output {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, handle: AtomicUsize::new(NOT_OPEN) }
    }

    /// Appends all of `bytes`, or ends the run: there is nowhere left to report to.
    pub fn write(&self, mut bytes: &[u8]) {
        if self.handle.load(Ordering::Relaxed) == NOT_OPEN {
            let Some(handle) = host::open(self.name, Access::Append) else {
                exit(CANNOT_WRITE_STATUS)
            };
            self.handle.store(handle, Ordering::Relaxed);
        }
        while !bytes.is_empty() {
            match host::write(self.handle.load(Ordering::Relaxed), bytes) {
                0 => exit(CANNOT_WRITE_STATUS),
                length => bytes = bytes.get(length..).unwrap_or_default(),
            }
        }
    }
}

impl fmt::Write for &Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write(text.as_bytes());
        Ok(())
    }
}

/// Text for people to read.
pub static CONSOLE: Output = Output::new(c"console");

/// Prints a line on the console.
#[macro_export]
macro_rules! println {
    ($($argument:tt)*) => {{
        use core::fmt::Write as _;
        // The console never reports an error.
        let _ = writeln!(&$crate::io::CONSOLE, $($argument)*);
    }};
}

/// Stops the emulator, which exits with `status`.
pub fn exit(status: u8) -> ! {
    host::exit(status)
}
