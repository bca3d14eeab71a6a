//! Finds cycles in a graph, without recursion.

use hashbrown::HashMap;
use std::hash::Hash;

/// The edges that close a cycle, as a search that follows `edges` in their order meets them.
pub(super) fn back_edges<N: Copy + Eq + Hash, T>(edges: &[(N, N, T)]) -> Vec<&(N, N, T)> {
    let mut unfollowed: HashMap<N, Vec<&(N, N, T)>> = HashMap::new();
    for edge in edges.iter().rev() {
        unfollowed.entry(edge.0).or_default().push(edge);
    }
    let mut is_on_path = HashMap::new();
    let mut found = Vec::new();
    for &(root, ..) in edges {
        let mut path = vec![root];
        while let Some(&node) = path.last() {
            let next = unfollowed.get_mut(&node).and_then(Vec::pop);
            is_on_path.insert(node, next.is_some());
            match next.map(|edge| (edge, is_on_path.get(&edge.1))) {
                None => drop(path.pop()),
                Some((edge, None)) => path.push(edge.1),
                Some((edge, Some(true))) => found.push(edge),
                Some((_, Some(false))) => {}
            }
        }
    }
    found
}
