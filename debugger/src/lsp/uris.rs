//! Paths as URIs.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use lsp_types::Uri;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde_json::Value as Json;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What no URI may hold, though some editors leave it as it is.
const FORBIDDEN: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// A document that is no file, such as one that was never saved, gets a relative path.
pub fn path_of(uri: &Uri) -> PathBuf {
    if !uri.scheme().is_some_and(|scheme| scheme.eq_lowercase("file")) {
        return uri.as_str().replace('/', "%2F").into();
    }
    OsString::from_vec(percent_decode_str(uri.path().as_str()).collect()).into()
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED)).parse().ok()
}

/// Escapes what should have been escaped in each URI of a message.
pub fn mend_uris(value: &mut Json) {
    match value {
        Json::Array(elements) => elements.iter_mut().for_each(mend_uris),
        Json::Object(fields) => {
            for (name, field) in fields {
                match field {
                    Json::String(uri) if name == "uri" || name.ends_with("Uri") => {
                        *uri = percent_encode(uri.as_bytes(), FORBIDDEN).to_string();
                    }
                    _ => mend_uris(field),
                }
            }
        }
        _ => {}
    }
}
