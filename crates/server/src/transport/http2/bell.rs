//! A waker for one part of a task, which the task can answer without being scheduled again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};

use futures_util::task::AtomicWaker;

#[derive(Default)]
struct State {
    has_rung: AtomicBool,
    task: AtomicWaker,
}

impl Wake for State {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.has_rung.store(true, Ordering::Release);
        self.task.wake();
    }
}

/// A task that wakes itself goes to the back of the runtime's queue, and that wakes another thread.
pub(super) struct Bell {
    state: Arc<State>,
    waker: Waker,
}

impl Bell {
    pub fn new() -> Bell {
        let state = Arc::<State>::default();
        Bell { waker: state.clone().into(), state }
    }

    /// Until [`Bell::forward_to`], a ring is only noted.
    pub fn mute(&self) {
        self.state.task.take();
    }

    /// Forgets the rings so far. The part must then be polled, with this context.
    pub fn answer(&self) -> Context<'_> {
        self.state.has_rung.swap(false, Ordering::AcqRel);
        Context::from_waker(&self.waker)
    }

    pub fn ring(&self) {
        self.waker.wake_by_ref();
    }

    pub fn has_rung(&self) -> bool {
        self.state.has_rung.load(Ordering::Acquire)
    }

    /// Wakes `task` at the next ring, or now if one is unanswered.
    pub fn forward_to(&self, task: &Waker) {
        self.state.task.register(task);
        if self.has_rung() {
            task.wake_by_ref();
        }
    }
}
