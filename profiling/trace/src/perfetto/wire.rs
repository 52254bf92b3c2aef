//! Protobuf's wire format, as far as traces need it. Nothing is allocated for a message.

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;

pub trait Put {
    fn varint(&mut self, value: u64);
    fn number(&mut self, field: u64, value: impl Into<u64>);
    fn fixed(&mut self, field: u64, value: u64);
    fn text(&mut self, field: u64, text: &str);
    fn message(&mut self, field: u64, body: impl FnOnce(&mut Self));
}

impl Put for Vec<u8> {
    #[inline(always)]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline(always)]
    fn number(&mut self, field: u64, value: impl Into<u64>) {
        self.varint(field << 3 | VARINT);
        self.varint(value.into());
    }

    fn fixed(&mut self, field: u64, value: u64) {
        self.varint(field << 3 | FIXED_64);
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn text(&mut self, field: u64, text: &str) {
        self.message(field, |out| out.extend_from_slice(text.as_bytes()));
    }

    #[inline(always)]
    fn message(&mut self, field: u64, body: impl FnOnce(&mut Self)) {
        self.varint(field << 3 | DELIMITED);
        let length_at = self.len();
        self.push(0);
        body(self);
        match self.len() - length_at - 1 {
            short @ ..0x80 => self[length_at] = short as u8,
            long => widen(self, length_at, long),
        }
    }
}

#[cold]
fn widen(out: &mut Vec<u8>, length_at: usize, length: usize) {
    let mut encoded = Vec::new();
    encoded.varint(length as u64);
    out.splice(length_at..=length_at, encoded);
}

/// A number and what follows it. `None` if it is cut off or too long.
#[inline(always)]
pub fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for (place, &byte) in bytes.iter().enumerate().take(10) {
        value |= u64::from(byte & 0x7f) << (7 * place);
        if byte < 0x80 {
            return Some((value, &bytes[place + 1..]));
        }
    }
    None
}

/// The first text or message with this field number, and what follows it.
pub fn find(mut bytes: &[u8], field: u64) -> Option<(&[u8], &[u8])> {
    loop {
        let (tag, rest) = varint(bytes)?;
        let (value, rest) = varint(rest)?;
        bytes = match tag & 7 {
            VARINT => rest,
            DELIMITED => match rest.split_at_checked(usize::try_from(value).ok()?)? {
                found if tag >> 3 == field => return Some(found),
                (_, rest) => rest,
            },
            _ => return None,
        };
    }
}
