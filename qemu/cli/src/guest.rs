//! Answers a guest's questions with this machine's streams, clocks and random bytes.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use thimble_wasm::wasi::Errno;

use crate::progress;
use crate::protocol::{Answer, Question, framed, take};

/// A thread that answers for one boot. It may be left waiting for standard input.
pub struct Server {
    shared: Arc<Shared>,
    questions: File,
}

#[derive(Default)]
struct Shared {
    /// The guest waits for a stream or sleeps, which is no hang.
    is_waiting: AtomicBool,
    captured: Mutex<Vec<u8>>,
}

struct Session {
    shared: Arc<Shared>,
    captures_output: bool,
    start: Instant,
    patience: Duration,
    /// When the guest is late. It is set at the first question, and waiting puts it off.
    deadline: Option<Instant>,
}

/// It is open both ways, so that opening it never waits for the emulator.
fn pipe(path: &Path) -> io::Result<File> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the call only reads the name.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    File::options().read(true).write(true).open(path)
}

impl Server {
    /// Makes the two pipes in the emulator's folder.
    pub fn start(folder: &Path, captures_output: bool, patience: Duration) -> Result<Self> {
        let open = |name| pipe(&folder.join(name)).context("cannot make a pipe to the device");
        let (questions, answers) = (open("questions")?, open("answers")?);
        let (shared, incoming) = (Arc::<Shared>::default(), questions.try_clone()?);
        let (start, deadline) = (Instant::now(), None);
        let session =
            Session { shared: shared.clone(), captures_output, start, patience, deadline };
        std::thread::spawn(move || session.serve(incoming, answers));
        Ok(Self { shared, questions })
    }

    pub fn is_waiting(&self) -> bool {
        self.shared.is_waiting.load(Ordering::Relaxed)
    }

    /// Ends the thread, and gives the standard output that was captured.
    pub fn finish(mut self) -> Vec<u8> {
        // No question is empty. While the thread waits, the pipe is empty and so has room.
        _ = self.questions.write(&[0; 4]);
        std::mem::take(&mut self.shared.captured.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Session {
    fn serve(mut self, mut questions: File, mut answers: File) -> Option<()> {
        loop {
            let mut length = [0; 4];
            questions.read_exact(&mut length).ok()?;
            let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
            questions.read_exact(&mut bytes).ok()?;
            let answer = self.answer(take(&mut &bytes[..])?).unwrap_or_else(|error| {
                let errno = match error.kind() {
                    ErrorKind::BrokenPipe => Errno::PIPE,
                    ErrorKind::WouldBlock => Errno::AGAIN,
                    _ => Errno::IO,
                };
                Answer { errno: errno.0, ..Answer::default() }
            });
            answers.write_all(&framed(&answer)).ok()?;
        }
    }

    fn answer(&mut self, question: Question) -> io::Result<Answer> {
        let mut answer = Answer::default();
        self.deadline = self.deadline.or(Instant::now().checked_add(self.patience));
        match question {
            Question::Read { most_bytes } => {
                progress::hush();
                answer.bytes.resize(most_bytes as usize, 0);
                let length = self.wait(|| io::stdin().read(&mut answer.bytes))?;
                answer.bytes.truncate(length);
            }
            Question::Write { is_error: false, bytes } if self.captures_output => {
                self.shared.captured.lock().unwrap_or_else(PoisonError::into_inner).extend(bytes);
            }
            Question::Write { is_error, bytes } => {
                progress::hush();
                let out: &mut dyn Write =
                    if is_error { &mut io::stderr() } else { &mut io::stdout() };
                self.wait(|| out.write_all(&bytes).and_then(|()| out.flush()))?;
            }
            Question::Random { bytes } => {
                answer.bytes.resize(bytes as usize, 0);
                File::open("/dev/urandom")?.read_exact(&mut answer.bytes)?;
            }
            Question::Time { is_real } => {
                let since_1970 = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                answer.number =
                    if is_real { since_1970() } else { self.start.elapsed() }.as_nanos() as u64;
            }
            Question::Sleep { nanoseconds } => {
                self.wait(|| std::thread::sleep(Duration::from_nanos(nanoseconds)));
            }
            Question::IsLate => {
                answer.number = self.deadline.is_some_and(|it| Instant::now() > it).into()
            }
        }
        Ok(answer)
    }

    fn wait<V>(&mut self, work: impl FnOnce() -> V) -> V {
        let start = Instant::now();
        self.shared.is_waiting.store(true, Ordering::Relaxed);
        let outcome = work();
        self.shared.is_waiting.store(false, Ordering::Relaxed);
        self.deadline = self.deadline.and_then(|deadline| deadline.checked_add(start.elapsed()));
        outcome
    }
}
