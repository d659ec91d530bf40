//! One row for each function: its name, its parameters, and what it does.

use super::Errno;
use crate::{FuncType, ValType};

#[derive(Clone, Copy)]
pub(super) enum List {
    Arguments,
    Variables,
}

#[derive(Clone, Copy)]
pub(super) enum Call {
    Strings(List),
    Sizes(List),
    Resolution,
    Time,
    Close,
    DescriptorStatus,
    FileStatus,
    SetFlags,
    Read,
    Write,
    Poll,
    Exit,
    Raise,
    Yield,
    Random,
    /// No stream can do this. The descriptor comes first.
    Refused(Errno),
    /// The same, but the descriptor comes third.
    Symlink,
}

pub(super) struct Function {
    pub name: &'static str,
    params: &'static [ValType],
    pub call: Call,
}

impl Function {
    pub fn ty(&self) -> FuncType<'static> {
        FuncType::new(
            self.params,
            if matches!(self.call, Call::Exit) { &[] } else { &[ValType::I32] },
        )
    }
}

const fn row(name: &'static str, params: &'static [ValType], call: Call) -> Function {
    Function { name, params, call }
}

pub(super) static ALL: [Function; 46] = {
    use Call::*;
    use ValType::{I32, I64};
    [
        row("args_get", &[I32, I32], Strings(List::Arguments)),
        row("args_sizes_get", &[I32, I32], Sizes(List::Arguments)),
        row("environ_get", &[I32, I32], Strings(List::Variables)),
        row("environ_sizes_get", &[I32, I32], Sizes(List::Variables)),
        row("clock_res_get", &[I32, I32], Resolution),
        row("clock_time_get", &[I32, I64, I32], Time),
        row("fd_advise", &[I32, I64, I64, I32], Refused(Errno::SPIPE)),
        row("fd_allocate", &[I32, I64, I64], Refused(Errno::SPIPE)),
        row("fd_close", &[I32], Close),
        row("fd_datasync", &[I32], Refused(Errno::INVAL)),
        row("fd_fdstat_get", &[I32, I32], DescriptorStatus),
        row("fd_fdstat_set_flags", &[I32, I32], SetFlags),
        row("fd_fdstat_set_rights", &[I32, I64, I64], Refused(Errno::NOTSUP)),
        row("fd_filestat_get", &[I32, I32], FileStatus),
        row("fd_filestat_set_size", &[I32, I64], Refused(Errno::INVAL)),
        row("fd_filestat_set_times", &[I32, I64, I64, I32], Refused(Errno::NOTSUP)),
        row("fd_pread", &[I32, I32, I32, I64, I32], Refused(Errno::SPIPE)),
        row("fd_prestat_get", &[I32, I32], Refused(Errno::BADF)),
        row("fd_prestat_dir_name", &[I32, I32, I32], Refused(Errno::BADF)),
        row("fd_pwrite", &[I32, I32, I32, I64, I32], Refused(Errno::SPIPE)),
        row("fd_read", &[I32, I32, I32, I32], Read),
        row("fd_readdir", &[I32, I32, I32, I64, I32], Refused(Errno::NOTDIR)),
        row("fd_renumber", &[I32, I32], Refused(Errno::NOTSUP)),
        row("fd_seek", &[I32, I64, I32, I32], Refused(Errno::SPIPE)),
        row("fd_sync", &[I32], Refused(Errno::INVAL)),
        row("fd_tell", &[I32, I32], Refused(Errno::SPIPE)),
        row("fd_write", &[I32, I32, I32, I32], Write),
        row("path_create_directory", &[I32, I32, I32], Refused(Errno::NOTDIR)),
        row("path_filestat_get", &[I32, I32, I32, I32, I32], Refused(Errno::NOTDIR)),
        row(
            "path_filestat_set_times",
            &[I32, I32, I32, I32, I64, I64, I32],
            Refused(Errno::NOTDIR),
        ),
        row("path_link", &[I32, I32, I32, I32, I32, I32, I32], Refused(Errno::NOTDIR)),
        row("path_open", &[I32, I32, I32, I32, I32, I64, I64, I32, I32], Refused(Errno::NOTDIR)),
        row("path_readlink", &[I32, I32, I32, I32, I32, I32], Refused(Errno::NOTDIR)),
        row("path_remove_directory", &[I32, I32, I32], Refused(Errno::NOTDIR)),
        row("path_rename", &[I32, I32, I32, I32, I32, I32], Refused(Errno::NOTDIR)),
        row("path_symlink", &[I32, I32, I32, I32, I32], Symlink),
        row("path_unlink_file", &[I32, I32, I32], Refused(Errno::NOTDIR)),
        row("poll_oneoff", &[I32, I32, I32, I32], Poll),
        row("proc_exit", &[I32], Exit),
        row("proc_raise", &[I32], Raise),
        row("sched_yield", &[], Yield),
        row("random_get", &[I32, I32], Random),
        row("sock_accept", &[I32, I32, I32], Refused(Errno::NOTSOCK)),
        row("sock_recv", &[I32, I32, I32, I32, I32, I32], Refused(Errno::NOTSOCK)),
        row("sock_send", &[I32, I32, I32, I32, I32], Refused(Errno::NOTSOCK)),
        row("sock_shutdown", &[I32, I32], Refused(Errno::NOTSOCK)),
    ]
};
