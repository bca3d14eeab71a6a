//! The requests that help with reading code: what a name is, and where things are.

use cove_lang::Description;
use cove_lang::analysis::{Heading, Kind};
use lsp_types::*;

use super::Answer;
use super::text::Text;
use super::workspace::Workspace;

/// An editor asks again as more is typed.
const MAX_SYMBOLS: usize = 500;

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

pub fn hover(workspace: &mut Workspace, params: HoverParams) -> Option<Hover> {
    let (project, file, offset) = workspace.at(&params.text_document_position_params)?;
    let (span, Description { declaration, doc }) = project.analysis.hover(file, offset)?;
    // A default argument may be a string with backticks in it.
    let fence = "`".repeat(3 + declaration.matches('`').count());
    let doc = doc.map(|doc| format!("\n\n{doc}")).unwrap_or_default();
    let contents =
        HoverContents::Markup(markdown(format!("{fence}cove\n{declaration}\n{fence}{doc}")));
    Some(Hover { contents, range: Some(project.text(file).range(span)) })
}

pub fn definition(
    workspace: &mut Workspace,
    params: GotoDefinitionParams,
) -> Option<Answer<GotoDefinitionResponse>> {
    let (project, file, offset) = workspace.at(&params.text_document_position_params)?;
    let span = project.analysis.definition(file, offset)?;
    Some(project.location(span).map(GotoDefinitionResponse::Scalar))
}

pub fn references(
    workspace: &mut Workspace,
    params: ReferenceParams,
) -> Option<Answer<Vec<Location>>> {
    let (project, file, offset) = workspace.at(&params.text_document_position)?;
    let mut found = project.analysis.references(file, offset);
    found.retain(|(_, is_declaration)| params.context.include_declaration || !is_declaration);
    Some(found.into_iter().map(|(span, _)| project.location(span)).collect())
}

pub fn highlights(
    workspace: &mut Workspace,
    params: DocumentHighlightParams,
) -> Option<Vec<DocumentHighlight>> {
    let (project, file, offset) = workspace.at(&params.text_document_position_params)?;
    let (found, text) = (project.analysis.occurrences(file, offset), project.text(file));
    Some(
        found
            .iter()
            .map(|(span, _)| DocumentHighlight { range: text.range(*span), kind: None })
            .collect(),
    )
}

pub fn outline(
    workspace: &mut Workspace,
    params: DocumentSymbolParams,
) -> Option<DocumentSymbolResponse> {
    let (project, file) = workspace.file(&params.text_document.uri)?;
    Some(symbols(&project.text(file), project.analysis.outline(file)).into())
}

#[expect(deprecated, reason = "the field has no default")]
fn symbols(text: &Text, headings: Vec<Heading>) -> Vec<DocumentSymbol> {
    let symbol = |Heading { name, kind, span, name_span, children }| DocumentSymbol {
        name,
        detail: None,
        kind: kinds(kind).0,
        tags: None,
        deprecated: None,
        range: text.range(span),
        selection_range: text.range(name_span),
        children: Some(symbols(text, children)),
    };
    headings.into_iter().map(symbol).collect()
}

pub fn search(
    workspace: &mut Workspace,
    params: WorkspaceSymbolParams,
) -> Option<WorkspaceSymbolResponse> {
    let mut found = Vec::new();
    for home in workspace.homes() {
        let headings = workspace.project(&home).analysis.search(&params.query);
        found.extend(headings.into_iter().map(|(owner, heading)| (home.clone(), owner, heading)));
    }
    let query = params.query.to_lowercase();
    found.sort_by_cached_key(|(.., it)| (!it.name.to_lowercase().contains(&query), it.name.len()));
    let symbols = found.into_iter().take(MAX_SYMBOLS).filter_map(|(home, owner, heading)| {
        Some(WorkspaceSymbol {
            location: OneOf::Left(workspace.project(&home).location(heading.name_span).ok()?),
            name: heading.name,
            kind: kinds(heading.kind).0,
            tags: None,
            container_name: Some(owner),
            data: None,
        })
    });
    Some(WorkspaceSymbolResponse::Nested(symbols.collect()))
}

pub fn kinds(kind: Kind) -> (SymbolKind, CompletionItemKind) {
    use {CompletionItemKind as Item, SymbolKind as Symbol};
    match kind {
        Kind::Label => (Symbol::PROPERTY, Item::PROPERTY),
        Kind::Variable => (Symbol::VARIABLE, Item::VARIABLE),
        Kind::Field => (Symbol::FIELD, Item::FIELD),
        Kind::Case => (Symbol::ENUM_MEMBER, Item::ENUM_MEMBER),
        Kind::Method => (Symbol::METHOD, Item::METHOD),
        Kind::Function => (Symbol::FUNCTION, Item::FUNCTION),
        Kind::Module => (Symbol::MODULE, Item::MODULE),
        Kind::TypeParameter | Kind::Alias => (Symbol::TYPE_PARAMETER, Item::TYPE_PARAMETER),
        Kind::Struct => (Symbol::STRUCT, Item::STRUCT),
        Kind::Enum => (Symbol::ENUM, Item::ENUM),
        Kind::Trait => (Symbol::INTERFACE, Item::INTERFACE),
        Kind::Impl => (Symbol::OBJECT, Item::CLASS),
        Kind::Keyword => (Symbol::KEY, Item::KEYWORD),
    }
}
