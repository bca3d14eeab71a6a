//! Writes the part of `std.monitor` that follows from the catalogue of events.

use cove_lang::event::Event;

/// The enum `Event`, and a mask for each category.
pub(crate) fn event_source() -> String {
    let mut text = String::from("/// What a program can be seen to do.\nexport enum Event {\n");
    for event in Event::ALL {
        text += &format!("  /// {}\n  {}\n", event.doc(), event.name());
    }
    text += "}\n\nimpl Mask {\n";
    let categories = Event::ALL.chunk_by(|a, b| a.category() == b.category());
    for events in categories.filter(|events| !events.contains(&Event::Pause)) {
        let names: Vec<_> = events.iter().map(|event| format!("`{}`", event.name())).collect();
        let bits = events.iter().fold(0, |bits, event| bits | event.bit());
        let (names, category) = (names.join(", "), events[0].category());
        text += &format!(
            "  /// {names}.\n  export fn {category}() -> Mask {{ Mask.ofBits({bits:#x}) }}\n\n"
        );
    }
    format!("{}\n}}\n", text.trim_end())
}
