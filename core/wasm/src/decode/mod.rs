//! Reads the binary format in place.

pub(crate) mod constant;
pub(crate) mod entries;
pub(crate) mod names;
pub(crate) mod opcode;
pub(crate) mod outline;
mod reader;
#[cfg(feature = "vectors")]
pub(crate) mod vectors;

pub(crate) use reader::Reader;

#[cfg(all(test, not(feature = "vectors")))]
mod tests {
    extern crate std;

    use std::string::ToString;

    use super::Reader;
    use crate::Error;

    #[test]
    fn without_vectors_their_type_and_operators_are_refused() {
        let (mut of_type, mut of_constant) = (Reader::new(&[0x7b], 0), Reader::new(&[0xfd, 12], 0));
        of_type.value_type();
        of_constant.constant();
        for reader in [of_type, of_constant] {
            let message = Error::from(reader.status().unwrap_err()).to_string();
            assert!(message.starts_with("SIMD needs the feature `vectors`"), "{message}");
        }
    }
}
