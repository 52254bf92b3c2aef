//! A record for each of some places, kept as a file has it. Most readers need that of one rank at
//! most, so it is unpacked only on demand.

use std::marker::PhantomData;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::NodeId;

/// Several times what a recorder can write.
const MAX_BYTES: usize = 1 << 28;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Packed<T> {
    /// Several records may have one place, as those of threads do.
    pub(super) places: Vec<NodeId>,
    /// Base64, of zlib, of postcard.
    records: String,
    #[serde(skip)]
    record: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Packed<T> {
    /// A snapshot's is packed several times as fast as a final one, and less tightly.
    pub fn new(records: impl IntoIterator<Item = (NodeId, T)>, is_final: bool) -> Packed<T> {
        let (mut places, mut bytes) = (Vec::new(), Vec::new());
        for (place, record) in records {
            places.push(place);
            bytes = postcard::to_extend(&record, bytes).unwrap_or_default();
        }
        let records = STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(
            &bytes,
            if is_final { 6 } else { 1 },
        ));
        Packed { places, records, record: PhantomData }
    }

    /// Hands over each record. `None` if they are damaged, or `take` finds one so.
    pub(super) fn unpack(&self, mut take: impl FnMut(NodeId, T) -> Option<()>) -> Option<()> {
        let deflated = STANDARD.decode(&self.records).ok()?;
        let bytes =
            miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&deflated, MAX_BYTES).ok()?;
        let mut rest = &bytes[..];
        for &place in &self.places {
            let record;
            (record, rest) = postcard::take_from_bytes(rest).ok()?;
            // The root stands for a place that is gone.
            if place != NodeId::ROOT {
                take(place, record)?;
            }
        }
        Some(())
    }
}
