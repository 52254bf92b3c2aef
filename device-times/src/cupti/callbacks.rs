//! CUPTI's calls on the program's threads: launches, captures and the nodes of graphs.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use kp_core::lock;
use kp_core::os::{catch, is_forked_child};

use super::api::Api;
use super::{API, SESSION};
use crate::origin_of_this_thread;

const DRIVER: u32 = 1;
const RUNTIME: u32 = 2;
const RESOURCE: u32 = 3;
const NODE_CREATED: u32 = 13;
const NODE_CLONED: u32 = 20;
/// CUDA 13 has fewer than 900 functions in each domain.
const MAX_ID: usize = 2048;

const LAUNCH: u8 = 1;
const BEGIN_CAPTURE: u8 = 2;
const END_CAPTURE: u8 = 3;

/// By domain and id. Ids differ between versions, so they are chosen by name.
static ROLES: [[AtomicU8; MAX_ID]; 2] = [const { [const { AtomicU8::new(0) }; MAX_ID] }; 2];
static LAST_LAUNCH: AtomicU32 = AtomicU32::new(0);
static CAPTURED_STREAMS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static IS_CAPTURING: AtomicBool = AtomicBool::new(false);

/// `CUpti_CallbackData`.
#[repr(C)]
struct Call {
    is_exit: u32,
    function: usize,
    /// A call about a capture has its stream first.
    parameters: *const usize,
    status: *const u32,
    symbol: usize,
    context: usize,
    context_id: u32,
    correlation_data: usize,
    correlation: u32,
}

/// `CUpti_ResourceData`.
#[repr(C)]
struct Resource {
    context: usize,
    stream: usize,
    graph: *const Graph,
}

/// The start of `CUpti_GraphData`.
#[repr(C)]
struct Graph {
    graphs: [usize; 2],
    node: usize,
    original_node: usize,
}

pub fn is_capturing() -> bool {
    IS_CAPTURING.load(Relaxed)
}

fn role_of(function: &str) -> Option<u8> {
    let starts_work = ["Launch", "Memcpy", "Memset"].iter().any(|word| function.contains(word));
    match () {
        _ if function.contains("BeginCapture") => Some(BEGIN_CAPTURE),
        _ if function.contains("EndCapture") => Some(END_CAPTURE),
        // Those with a node only build a graph.
        _ => (starts_work && !function.contains("Node")).then_some(LAUNCH),
    }
}

pub fn subscribe(api: &Api) -> Result<(), String> {
    let mut handle = 0;
    // SAFETY: the callback has CUPTI's signature, and this library is never unloaded.
    let status = unsafe { (api.subscribe)(&mut handle, callback, std::ptr::null_mut()) };
    api.check("cuptiSubscribe", status)?;
    // SAFETY: the handle is CUPTI's.
    let enable = |domain, id| unsafe { (api.enable_callback)(1, handle, domain, id) };
    for (domain, roles) in [DRIVER, RUNTIME].into_iter().zip(&ROLES) {
        for (id, slot) in (0..).zip(roles).skip(1) {
            if let Some(role) = api.name_of_callback(domain, id).and_then(role_of) {
                slot.store(role, Relaxed);
                api.check("cuptiEnableCallback", enable(domain, id))?;
            }
        }
    }
    let nodes = [NODE_CREATED, NODE_CLONED];
    nodes.iter().try_for_each(|&id| api.check("cuptiEnableCallback", enable(RESOURCE, id)))
}

unsafe extern "C" fn callback(_: *mut c_void, domain: u32, id: u32, data: *const c_void) {
    if is_forked_child() || data.is_null() {
        return;
    }
    // SAFETY: the domain and the id tell what CUPTI passes.
    catch(|| unsafe {
        match (domain, id) {
            (DRIVER | RUNTIME, _) => on_call(domain, id, &*data.cast()),
            (RESOURCE, NODE_CREATED | NODE_CLONED) => {
                (*data.cast::<Resource>()).graph.as_ref().and_then(|graph| on_node(id, graph));
            }
            _ => {}
        }
    });
}

#[inline]
unsafe fn on_call(domain: u32, id: u32, call: &Call) {
    let role = ROLES[(domain - DRIVER) as usize].get(id as usize).map(|role| role.load(Relaxed));
    match (role, call.is_exit != 0) {
        (Some(LAUNCH), false) => {
            // The driver's call inside the runtime's has the same id.
            if LAST_LAUNCH.load(Relaxed) != call.correlation
                && let Some(session) = &mut *SESSION.lock()
                && let Some(origin) = session.launches.add(call.correlation)
            {
                LAST_LAUNCH.store(call.correlation, Relaxed);
                session.sink.locate(origin);
            }
        }
        (Some(role @ (BEGIN_CAPTURE | END_CAPTURE)), true) => {
            // SAFETY: at its exit a call has its parameters and its status.
            let (stream, status) = unsafe { (call.parameters.as_ref(), call.status.as_ref()) };
            if let (Some(&stream), Some(&status)) = (stream, status) {
                on_capture(stream, role == BEGIN_CAPTURE, status == 0);
            }
        }
        _ => {}
    }
}

/// Both the runtime and the driver may tell of one capture. An end that fails still ends it.
#[cold]
fn on_capture(stream: usize, begins: bool, succeeded: bool) {
    let mut streams = lock(&CAPTURED_STREAMS);
    if !begins || succeeded {
        streams.retain(|&other| other != stream);
        streams.extend(begins.then_some(stream));
    }
    IS_CAPTURING.store(!streams.is_empty(), Relaxed);
}

/// A node that is captured inside a Kokkos kernel keeps its label, also in the graph's copies.
#[cold]
fn on_node(id: u32, graph: &Graph) -> Option<()> {
    let id_of = |node| {
        let mut id = 0;
        // SAFETY: CUPTI has just passed the node.
        (unsafe { (API.get()?.graph_node_id)(node, &mut id) } == 0).then_some(id)
    };
    let node = id_of(graph.node)?;
    let original = if id == NODE_CLONED { Some(id_of(graph.original_node)?) } else { None };
    let mut session = SESSION.lock();
    let session = session.as_mut()?;
    let origin = match original {
        Some(original) => *session.nodes.find(original)?,
        None => Some(origin_of_this_thread(session.sink)).filter(|origin| origin.has_label())?,
    };
    session.nodes.note(node, origin);
    Some(())
}
