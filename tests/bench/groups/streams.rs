//! Tools that write every event. Their runs are shorter, because each leaves its output on disk.

use crate::row::Row;
use crate::run::Workload::{App, Churn};
use crate::run::{Metric, Run, floor_source};

/// What the logger writes for each kernel of the app workload.
const LOG_BYTES: u32 = 235;

pub fn rows() -> Vec<Row> {
    let logger = Run::new("kernel_logger", App).operations(100_000);
    let write = |bytes| floor_source().flag(format!("-DBARE_WRITE={bytes}"));
    let logger_row =
        |name, run: &Run, bare| Row::cost(name, run.clone()).minus(logger.with_c_tool(bare));
    let own_file = logger.setting(|tool, host| (tool.env("KP_LOG_FILE", "1"), host));
    let memory = |library| Run::new(library, Churn).operations(200_000);
    let trace = |library| Run::new(library, App).operations(500_000);
    let trace_size = trace("perfetto_connector").metric(Metric::FileBytesPerKernel);
    vec![
        logger_row("logger beyond write", &logger, write(LOG_BYTES)).must(6.0).stretch(3.0),
        logger_row("logger, own file, beyond write", &own_file, write(LOG_BYTES))
            .without_upstream(),
        Row::cost("memory-events", memory("memory_events")).must(12.0).stretch(8.0),
        Row::cost("memory-usage", memory("memory_usage")).must(8.0).stretch(5.0),
        Row::cost("perfetto", trace("perfetto_connector")).must(2.5).stretch(2.0),
        Row::new("perfetto bytes a kernel", "B", trace_size).must(40.0).at_most_rounds(1),
        Row::cost("chrome", trace("chrome_tracing")).must(6.0).stretch(4.0),
    ]
}
