//! An export of Nsight Systems. Its tables are as wide as the real ones, which the benchmark needs.

use std::path::Path;

use super::{Dispatch, GpuTrace, Numbered, create_database};

const SCHEMA: &str = "
    CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
    CREATE TABLE TARGET_INFO_SESSION_START_TIME AS SELECT 1750000000000000000 AS utcEpochNs;
    CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, domainId DEFAULT 0, textId, rangeId, category,
        color, endGlobalTid, uint64Value, int64Value, doubleValue, uint32Value, int32Value, floatValue, jsonText);
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId, eventClass DEFAULT 1,
        returnValue DEFAULT 0, callchainId);
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, streamId, correlationId, globalPid, bytes,
        copyKind DEFAULT 1);
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid, demangledName,
        contextId DEFAULT 1, shortName DEFAULT 1, mangledName, launchType DEFAULT 1, cacheConfig DEFAULT 1,
        registersPerThread DEFAULT 32, gridX DEFAULT 4096, gridY DEFAULT 1, gridZ DEFAULT 1, blockX DEFAULT 1,
        blockY DEFAULT 128, blockZ DEFAULT 1, staticSharedMemory DEFAULT 0, dynamicSharedMemory DEFAULT 0,
        localMemoryPerThread DEFAULT 0, localMemoryTotal DEFAULT 0, gridId DEFAULT 1, sharedMemoryExecuted,
        graphNodeId, sharedMemoryLimitConfig);";

impl GpuTrace {
    /// Writes one recording of these processes. Its clock is theirs, less `zero`.
    pub fn write_nsight(processes: &[&GpuTrace], zero: u64, path: &Path) {
        let time = |time: &u64| time.wrapping_sub(zero).cast_signed();
        create_database(path, |database| {
            database.execute_batch(SCHEMA)?;
            let insert = |table: &str, columns: &str| {
                let marks = vec!["?"; columns.split(',').count()].join(",");
                database.prepare(&format!("INSERT INTO {table} ({columns}) VALUES ({marks})"))
            };
            let mut strings = Numbered::default();
            for trace in processes {
                let process = (1 << 24 | i64::from(trace.pid)) << 24;
                let thread = |thread: u32| process | i64::from(thread);
                let mut ranges = insert("NVTX_EVENTS", "start,end,eventType,text,globalTid")?;
                let ended = trace.markers.iter().map(|(range, end)| (range, Some(*end)));
                for (range, end) in
                    ended.chain(trace.pushed.values().flatten().map(|open| (open, None)))
                {
                    let (kind, end) = if end == Some(range.start) { (34, None) } else { (59, end) };
                    let end = end.as_ref().map(time);
                    ranges.execute((
                        time(&range.start),
                        end,
                        kind,
                        &range.label,
                        thread(range.thread),
                    ))?;
                }
                let columns = "start,end,globalTid,correlationId,nameId";
                let mut calls = insert("CUPTI_ACTIVITY_KIND_RUNTIME", columns)?;
                for (call, end) in &trace.calls {
                    let (id, name) = (call.id as i64, strings.id(&call.label));
                    calls.execute((time(&call.start), time(end), thread(call.thread), id, name))?;
                }
                for (table, last, rows) in [
                    ("KERNEL", "demangledName", &trace.kernels),
                    ("MEMCPY", "bytes", &trace.copies),
                ] {
                    let columns =
                        format!("start,end,deviceId,streamId,correlationId,globalPid,{last}");
                    let mut insert = insert(&format!("CUPTI_ACTIVITY_KIND_{table}"), &columns)?;
                    for Dispatch { name, id, agent, stream, start, end, bytes, .. } in rows {
                        let last = if table == "KERNEL" { strings.id(name) } else { *bytes as i64 };
                        insert.execute((
                            time(start),
                            time(end),
                            agent,
                            stream,
                            *id as i64,
                            process,
                            last,
                        ))?;
                    }
                }
            }
            strings.write(database, "INSERT INTO StringIds VALUES (?, ?)")
        });
    }
}
