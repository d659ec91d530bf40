//! What the user is told on standard error while waiting.

use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const ERASE_LINE: &str = "\r\x1b[K";
const TICK: Duration = Duration::from_millis(250);
/// A line that wraps cannot be erased, so it stays within a narrow terminal.
const MOST_CHARACTERS: usize = 68;

/// Tells the user about a slow step, also from a test whose `eprintln!` is captured.
pub fn announce(step: &str) {
    let erase = if can_redraw() { ERASE_LINE } else { "" };
    say(&format!("{erase}thimble: {step}\n"));
}

fn can_redraw() -> bool {
    stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Unlike `eprint!`, it lets the work go on when nobody is listening, as after `2>&1 | head`.
pub fn say(text: &str) {
    let _ = stderr().write_all(text.as_bytes());
}

static IS_HUSHED: AtomicBool = AtomicBool::new(false);

/// Gives the terminal to a guest: no more progress is shown.
pub fn hush() {
    let _no_tick_meanwhile = stderr().lock();
    redraw("");
    IS_HUSHED.store(true, Ordering::Relaxed);
}

fn redraw(line: &str) {
    let _not_hushed_meanwhile = stderr().lock();
    if !IS_HUSHED.load(Ordering::Relaxed) && can_redraw() {
        say(&format!("{ERASE_LINE}{line}"));
    }
}

/// One line on a terminal that says what is going on and for how long, erased when dropped.
/// Quick work shows nothing.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn show(activity: &str) -> Self {
        let activity: String = activity.chars().take(MOST_CHARACTERS).collect();
        let (start, (stop, stopped)) = (Instant::now(), channel());
        let tick = move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                redraw(&format!("{activity}… {} s", start.elapsed().as_secs()));
            }
            redraw("");
        };
        Self(can_redraw().then(|| (stop, std::thread::spawn(tick))))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.0.take() {
            drop(stop);
            let _ = ticker.join();
        }
    }
}
