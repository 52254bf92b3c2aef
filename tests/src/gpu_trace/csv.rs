//! rocprofv3's CSV files. As there, the quotes in a name are not escaped.

use std::fs;
use std::path::Path;

use super::{Dispatch, Ended, GpuTrace, OpenRange};

const CALL_COLUMNS: &str =
    "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp";
const KERNEL_COLUMNS: &str = "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id \
    Kernel_Name Correlation_Id Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size \
    VGPR_Count Accum_VGPR_Count SGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z \
    Grid_Size_X Grid_Size_Y Grid_Size_Z";
const COUNTER_COLUMNS: &str = "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id \
    Grid_Size Kernel_Id Kernel_Name Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count \
    Accum_VGPR_Count SGPR_Count Counter_Name Counter_Value Start_Timestamp End_Timestamp";

impl GpuTrace {
    /// Writes `PID_*.csv`. A trace with no rows has no file.
    pub fn write(&self, folder: &Path) {
        fs::create_dir_all(folder).expect("the trace's folder");
        let (pid, mut kernels, mut counters) = (self.pid, String::new(), String::new());
        for (dispatch, number) in self.kernels.iter().zip(1..) {
            let Dispatch { name, id, thread, agent, stream, start, end, .. } = dispatch;
            let queue = stream % 4 + 1;
            if self.traces_kernels {
                kernels += &format!(
                    "\"KERNEL_DISPATCH\",\"Agent {agent}\",{queue},{stream},{thread},{number},10,\
                     \"{name}\",{id},{start},{end},0,0,8,0,16,64,1,1,1024,1,1\n"
                );
            }
            for (counter, factor) in &self.counters {
                let value = (end - start) as f64 * factor;
                counters += &format!(
                    "{id},{number},\"Agent {agent}\",{queue},{pid},{thread},1024,10,\"{name}\",\
                     64,0,0,8,0,16,\"{counter}\",{value:.6},{start},{end}\n"
                );
            }
        }
        for (kind, columns, rows) in [
            ("marker_api_trace", CALL_COLUMNS, self.call_rows("MARKER_CORE_API", &self.markers)),
            ("hip_api_trace", CALL_COLUMNS, self.call_rows("HIP_RUNTIME_API_EXT", &self.calls)),
            ("kernel_trace", KERNEL_COLUMNS, kernels),
            ("counter_collection", COUNTER_COLUMNS, counters),
        ] {
            if !rows.is_empty() {
                let text = format!("\"{}\"\n{rows}", columns.replace(' ', "\",\""));
                fs::write(folder.join(format!("{pid}_{kind}.csv")), text).expect("a trace");
            }
        }
    }

    fn call_rows(&self, domain: &str, calls: &[Ended]) -> String {
        let row = |(OpenRange { label, thread, id, start }, end): &Ended| {
            format!("\"{domain}\",\"{label}\",{},{thread},{id},{start},{end}\n", self.pid)
        };
        calls.iter().map(row).collect()
    }
}
