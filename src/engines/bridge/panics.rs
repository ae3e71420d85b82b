//! A panic ends the process, unless it happens inside `catch`. Tokio would otherwise swallow the
//! panic of a task, and leave its caller waiting for ever.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static CAUGHT_AT: Cell<String> = const { Cell::new(String::new()) };
}

/// Call it before starting a thread.
pub fn abort_unless_caught() {
    static INSTALLED: Once = Once::new();

    INSTALLED.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                report(panic);
                std::process::abort();
            }
            let location = panic.location().map(ToString::to_string);
            CAUGHT_AT.set(location.unwrap_or_default());
        }));
    });
}

/// The error says where `work` panicked. It leaves out the message, which may quote a user's text.
/// The caller must stop relying on whatever `work` was changing.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    abort_unless_caught();

    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);

    outcome.map_err(|_| format!("a panic at {}", CAUGHT_AT.take()))
}
