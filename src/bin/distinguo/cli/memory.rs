//! The budget of memory.

use std::sync::OnceLock;

use distinguo::{Budget, StopReason};
use indicatif::HumanBytes;
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// By default a command may take this many tenths of what the machine has free.
const TENTHS_OF_FREE: u64 = 9;

/// Searches stop at this many tenths of the memory, which leaves room to put their result together.
const TENTHS_FOR_SEARCHES: u64 = 8;

/// What a step of the estimate takes in the drafts and the checker, where tests join best. Usually
/// it is three times as much, but then the budget of memory ends the work.
const LEAST_BYTES_OF_A_STEP: u64 = 8;

pub struct Memory {
    given: Option<u64>,
    /// It is looked up at its first use, which a quick command never gets to.
    default: OnceLock<u64>,
}

impl Memory {
    pub fn new(given: Option<u64>) -> Self {
        Self { given, default: OnceLock::new() }
    }

    /// The most bytes that the process may hold.
    pub fn limit(&self) -> u64 {
        self.given.unwrap_or_else(|| {
            *self.default.get_or_init(|| free().map_or(u64::MAX, |free| free / 10 * TENTHS_OF_FREE))
        })
    }

    /// Stops the budget if the memory runs short, and says whether the limit itself is passed.
    pub fn watch(&self, system: &mut Option<System>, budget: &Budget) -> bool {
        *system = system.take().or_else(|| System::new().ok());
        let used = system.as_mut().and_then(own).map_or(0, Process::memory);
        if used > self.limit() / 10 * TENTHS_FOR_SEARCHES && !budget.is_spent() {
            budget.stop(StopReason::Memory);
        }
        used > self.limit()
    }

    /// The size of the largest complete suite that may fit.
    pub fn most_steps(&self) -> u64 {
        self.limit() / LEAST_BYTES_OF_A_STEP
    }

    pub fn describe(&self) -> String {
        let how = if self.given.is_some() { "--memory allows" } else { "was free" };
        format!("short of the {} that {how}", HumanBytes(self.limit()))
    }
}

/// The bytes that the machine has free, or its control group if that has fewer.
fn free() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let groups = [system.cgroup_limits(), own(&mut system).and_then(Process::cgroup_limits)];
    let in_groups = groups.into_iter().flatten().map(|it| it.total_memory.saturating_sub(it.rss));
    Some(in_groups.fold(system.available_memory(), u64::min)).filter(|free| *free > 0)
}

fn own(system: &mut System) -> Option<&Process> {
    let (own, what) = (sysinfo::get_current_pid().ok()?, ProcessRefreshKind::nothing());
    let what = what.with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, what);
    system.process(own)
}

/// Reads a size such as `500M` or `2.5GB`. A bare number counts megabytes.
pub fn size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_uppercase();
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = match unit {
        "" | "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        _ => None,
    };
    let count = digits.trim().parse::<f64>().ok().filter(|count| *count > 0.0);
    let bytes = count.zip(power).map(|(count, power)| (count * f64::from(power).exp2()) as u64);
    bytes.ok_or("expected a size such as 500M or 2G")
}

/// The most bytes that this process has held.
#[cfg(unix)]
pub fn peak() -> Option<u64> {
    // SAFETY: `rusage` is plain data, which the call fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &mut usage) == 0).then_some(usage)?
    };
    Some(u64::try_from(usage.ru_maxrss).ok()? << if cfg!(target_os = "macos") { 0 } else { 10 })
}

#[cfg(not(unix))]
pub fn peak() -> Option<u64> {
    None
}
