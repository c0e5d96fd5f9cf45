//! The `apiserver_flowcontrol_` metrics.

use pintle_metrics::{Counter, Family, Gauge, Histogram, Page};

use crate::FlowControl;
use crate::pool::Level;

const SECONDS: &[f64] = &[0.0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 30.0];

pub(crate) struct Flow {
    pub dispatched: Counter,
    pub rejected: Family<Counter, 1>,
    pub waiting: Gauge,
    pub executing: Gauge,
    pub executing_seats: Gauge,
    pub waits: Family<Histogram, 1>,
    pub execution: Histogram,
}

pub(crate) static FLOWS: Family<Flow, 2> = Family::new(["flow_schema", "priority_level"], || Flow {
    dispatched: Counter::default(),
    rejected: Family::new(["reason"], Counter::default),
    waiting: Gauge::new(),
    executing: Gauge::new(),
    executing_seats: Gauge::new(),
    waits: Family::new(["execute"], || Histogram::new(SECONDS)),
    execution: Histogram::new(SECONDS),
});

type Reading = fn(&Level) -> u32;

const OF_LEVELS: [(&str, &str, Reading); 4] = [
    ("nominal_limit_seats", "A level's share of the seats.", |it| it.limits.nominal),
    ("lower_limit_seats", "The seats that a level never lends.", |it| it.limits.nominal - it.limits.lendable),
    ("upper_limit_seats", "The most seats that a level may use.", |it| {
        it.limits.nominal.saturating_add(it.limits.borrowable)
    }),
    ("current_limit_seats", "A level's own seats and those borrowed.", |it| it.limits.nominal + it.borrowed),
];

impl FlowControl {
    pub fn report(&self, page: &mut Page) {
        let name = |ending: &str| format!("apiserver_flowcontrol_{ending}");
        page.add(&name("dispatched_requests_total"), "Requests that were run.", FLOWS.parts(|it| &it.dispatched));
        page.add(&name("rejected_requests_total"), "Requests that were turned away.", FLOWS.nested(|it| &it.rejected));
        page.add(&name("current_inqueue_requests"), "Requests that wait.", FLOWS.parts(|it| &it.waiting));
        page.add(&name("current_executing_requests"), "Requests that run.", FLOWS.parts(|it| &it.executing));
        page.add(&name("current_executing_seats"), "Seats that are taken.", FLOWS.parts(|it| &it.executing_seats));
        page.add(&name("request_wait_duration_seconds"), "Time spent in a queue.", FLOWS.nested(|it| &it.waits));
        page.add(&name("request_execution_seconds"), "Time spent in a seat.", FLOWS.parts(|it| &it.execution));
        for (ending, help, read) in OF_LEVELS {
            let levels: Vec<_> =
                self.pool.lock().levels.iter().filter_map(|it| Some((it.name.clone()?, read(it)))).collect();
            let rows = levels.iter().map(|(level, seats)| (vec![("priority_level", &**level)], f64::from(*seats)));
            page.add(&name(ending), help, rows);
        }
    }
}
