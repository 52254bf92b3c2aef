//! Field numbers and values from Perfetto's `perfetto_trace.proto`.

pub const PACKET: u64 = 1;

pub mod packet {
    pub const CLOCK_SNAPSHOT: u64 = 6;
    pub const TIMESTAMP: u64 = 8;
    pub const SEQUENCE_ID: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const INTERNED_DATA: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const CLOCK_ID: u64 = 58;
    pub const DEFAULTS: u64 = 59;
    pub const TRACK_DESCRIPTOR: u64 = 60;

    pub const STATE_CLEARED: u64 = 1;
    pub const NEEDS_STATE: u64 = 2;
}

pub mod clock {
    pub const CLOCKS: u64 = 1;
    pub const PRIMARY: u64 = 2;

    pub const ID: u64 = 1;
    pub const TIMESTAMP: u64 = 2;
    pub const IS_INCREMENTAL: u64 = 3;

    pub const REALTIME: u64 = 1;
    /// The first id whose meaning is private to a sequence.
    pub const OF_SEQUENCE: u64 = 64;
}

pub mod defaults {
    pub const TRACK_EVENT: u64 = 11;
    pub const CLOCK_ID: u64 = 58;

    pub const TRACK_UUID: u64 = 11;
}

pub mod descriptor {
    pub const UUID: u64 = 1;
    pub const NAME: u64 = 2;
    pub const PROCESS: u64 = 3;
    pub const PARENT_UUID: u64 = 5;
    pub const COUNTER: u64 = 8;
    pub const DESCRIPTION: u64 = 14;

    pub const PID: u64 = 1;
    pub const PROCESS_NAME: u64 = 6;

    pub const UNIT: u64 = 3;
    pub const UNIT_BYTES: u64 = 3;
}

pub mod event {
    pub const CATEGORY_IID: u64 = 3;
    pub const ANNOTATION: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const NAME_IID: u64 = 10;
    pub const TRACK_UUID: u64 = 11;
    pub const CATEGORY: u64 = 22;
    pub const NAME: u64 = 23;
    pub const COUNTER_VALUE: u64 = 30;
    pub const STARTS_FLOW: u64 = 47;
    pub const ENDS_FLOW: u64 = 48;

    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

pub mod annotation {
    pub const UINT: u64 = 3;
    pub const STRING: u64 = 6;
    pub const NAME: u64 = 10;
}

pub mod interned {
    pub const CATEGORIES: u64 = 1;
    pub const NAMES: u64 = 2;

    pub const IID: u64 = 1;
    pub const NAME: u64 = 2;
}
