//! Seeded random text from a grammar, for the tests that make up programs.

use fastrand::Rng;

/// The forms that each kind of phrase can take. In a form, `$K` is another phrase of kind `K`. The
/// forms before a `"|"` nest no further.
pub type Grammar = [(char, &'static [&'static str])];

/// Fills the holes of `form`, at most `depth` levels deep. `other` fills those of no known kind.
pub fn expand(
    grammar: &Grammar,
    form: &str,
    depth: u32,
    random: &mut Rng,
    other: &impl Fn(&mut Rng) -> String,
) -> String {
    let mut parts = form.split('$');
    let mut text = parts.next().unwrap().to_string();
    for part in parts {
        text += &match grammar.iter().find(|(kind, _)| part.starts_with(*kind)) {
            None => other(random),
            Some((_, forms)) => {
                let forms = forms.iter().take_while(|&&form| depth > 0 || form != "|");
                let forms: Vec<_> = forms.filter(|&&form| form != "|").collect();
                let form = forms[random.usize(..forms.len())];
                expand(grammar, form, depth.saturating_sub(1), random, other)
            }
        };
        text += &part[1..];
    }
    text
}
