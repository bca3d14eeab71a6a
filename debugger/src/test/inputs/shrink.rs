//! Simpler inputs, to try in place of one that fails.

use std::iter::{empty, once, successors};

use cove_vm::host::Data;

/// Each list that differs from `values` in one simpler value.
pub fn with_one_simpler(values: &[Data]) -> impl Iterator<Item = Vec<Data>> {
    values.iter().enumerate().flat_map(move |(index, value)| {
        simpler(value)
            .map(move |simple| [&values[..index], &[simple], &values[index + 1..]].concat())
    })
}

/// Values that are simpler than this one, the boldest first.
fn simpler(value: &Data) -> Box<dyn Iterator<Item = Data> + '_> {
    match value {
        Data::Bool(true) => Box::new(once(Data::Bool(false))),
        &Data::Int(number) => Box::new(halvings(number).map(move |step| Data::Int(number - step))),
        Data::Text(text) => {
            let texts = shorter_or_plainer(text.chars().collect(), |_| 'a');
            Box::new(texts.map(String::from_iter).map(Data::Text))
        }
        Data::List(all) => {
            let lists = shorter_or_plainer(all.clone(), simplest).chain(with_one_simpler(all));
            Box::new(lists.map(Data::List))
        }
        _ => Box::new(empty()),
    }
}

fn simplest(value: &Data) -> Data {
    simpler(value).next().unwrap_or_else(|| value.clone())
}

/// `all` with a stretch left out, or else made plain: the whole, each half, each quarter, and so on.
/// Plain stretches are tried early because a long input often fails for its length alone.
fn shorter_or_plainer<T: Clone + PartialEq>(
    all: Vec<T>,
    plain: fn(&T) -> T,
) -> impl Iterator<Item = Vec<T>> {
    let length = all.len();
    let stretches = halvings(length as i64)
        .map(|cut| cut as usize)
        .flat_map(move |cut| (0..=length - cut).step_by(cut).map(move |start| start..start + cut));
    let mut last_shorter = None;
    stretches.flat_map(move |stretch| {
        let shorter = [&all[..stretch.start], &all[stretch.end..]].concat();
        let mut plainer = all.clone();
        plainer[stretch].iter_mut().for_each(|it| *it = plain(it));
        // Among equal elements, one cut is as good as the next.
        let is_new = last_shorter.replace(shorter.clone()).as_ref() != Some(&shorter);
        is_new.then_some(shorter).into_iter().chain((plainer != all).then_some(plainer))
    })
}

fn halvings(number: i64) -> impl Iterator<Item = i64> {
    successors(Some(number), |last| Some(last / 2)).take_while(|&half| half != 0)
}
