//! Conversions between [`Data`] and the Rust types that operations are written in.

use cove_vm::host::{Data, Reply};

/// A Cove `Result<T, Error>`.
pub(super) type Outcome<T> = Result<T, String>;

/// Stops the run, where an [`Outcome`] would hand the program an `Err`.
pub(super) struct Fault(pub String);

pub(super) trait FromData: Sized {
    fn from_data(data: Data) -> Option<Self>;
}

impl FromData for i64 {
    fn from_data(data: Data) -> Option<i64> {
        let Data::Int(value) = data else { return None };
        Some(value)
    }
}

impl FromData for String {
    fn from_data(data: Data) -> Option<String> {
        let Data::Text(text) = data else { return None };
        Some(text)
    }
}

impl<T: FromData> FromData for Vec<T> {
    fn from_data(data: Data) -> Option<Vec<T>> {
        let Data::List(items) = data else { return None };
        items.into_iter().map(T::from_data).collect()
    }
}

pub(super) trait IntoData {
    fn into_data(self) -> Data;
}

impl IntoData for Data {
    fn into_data(self) -> Data {
        self
    }
}

impl IntoData for () {
    fn into_data(self) -> Data {
        Data::Unit
    }
}

impl IntoData for bool {
    fn into_data(self) -> Data {
        Data::Bool(self)
    }
}

impl IntoData for i64 {
    fn into_data(self) -> Data {
        Data::Int(self)
    }
}

impl IntoData for String {
    fn into_data(self) -> Data {
        Data::Text(self)
    }
}

impl<T: IntoData> IntoData for Vec<T> {
    fn into_data(self) -> Data {
        Data::List(self.into_iter().map(T::into_data).collect())
    }
}

impl<T: IntoData> IntoData for Option<T> {
    fn into_data(self) -> Data {
        Data::option(self.map(T::into_data))
    }
}

impl<T: IntoData> IntoData for Outcome<T> {
    fn into_data(self) -> Data {
        Data::result(self.map(T::into_data))
    }
}

pub(super) trait IntoReply {
    fn into_reply(self) -> Reply;
}

impl IntoReply for Reply {
    fn into_reply(self) -> Reply {
        self
    }
}

impl<T: IntoData> IntoReply for T {
    fn into_reply(self) -> Reply {
        Reply::Now(self.into_data())
    }
}

impl<T: IntoReply> IntoReply for Result<T, Fault> {
    fn into_reply(self) -> Reply {
        self.map_or_else(|Fault(message)| Reply::Fault(message), T::into_reply)
    }
}

/// The reply of an operation that gives an `Err` at once.
pub(super) fn refusal(message: impl Into<String>) -> Reply {
    Reply::Now(Data::result(Err(message.into())))
}

/// `Ok(())`.
pub(super) fn done() -> Data {
    Data::result(Ok(Data::Unit))
}

/// The most bytes that a host reads into one string.
pub(super) const MAX_TEXT: u64 = 1 << 30;
