//! The kinds of token, and the patterns that find them outside string literals.

use logos::Logos;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// A line break came between this token and the one before.
    pub starts_line: bool,
    pub start: u32,
    pub end: u32,
}

pub const PARENS: (Kind, Kind) = (Kind::OpenParen, Kind::CloseParen);
pub const BRACKETS: (Kind, Kind) = (Kind::OpenBracket, Kind::CloseBracket);
pub const BRACES: (Kind, Kind) = (Kind::OpenBrace, Kind::CloseBrace);
pub const ANGLES: (Kind, Kind) = (Kind::Less, Kind::Greater);

/// How a string literal is quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `"..."`.
    Plain,
    /// `"""` at the end of a line.
    Block,
    /// `"""` with text after it.
    OneLine,
}

/// Declares [`Kind`], so that each fixed spelling is written once.
macro_rules! kinds {
    (reserved { $($word:ident $word_text:tt)* } punctuation { $($mark:ident $mark_text:tt)* }) => {
        #[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
        #[logos(skip r"[ \t\r]+")]
        pub enum Kind {
            $(#[token($word_text)] $word,)*
            $(#[token($mark_text)] $mark,)*

            #[regex("[A-Za-z][A-Za-z0-9_]*|_[A-Za-z0-9_]+")]
            Ident,
            /// An integer, float or duration, with whatever letters are stuck to its end.
            #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?([eE][+-][0-9])?[A-Za-z0-9_]*")]
            Number,

            // These patterns find only the start; the lexer reads the rest.
            #[token("'")]
            CodePoint,
            #[token("\"", |_| Form::Plain)]
            OpenQuote(Form),
            #[token("//")]
            LineComment,
            #[token("/*")]
            BlockComment,
            #[regex(r"\n[ \t\r\n]*")]
            LineBreak,

            /// A stretch of a string literal, as it is written.
            Text,
            OpenHole,
            CloseHole,
            CloseQuote,
            End,
        }

        /// The words that cannot be names.
        pub const RESERVED_WORDS: &[&str] = &[$($word_text),*];

        impl Kind {
            pub fn is_reserved(self) -> bool {
                matches!(self, $(Kind::$word)|*)
            }

            /// How a message names a token of this kind.
            pub fn describe(self) -> &'static str {
                match self {
                    $(Kind::$word => concat!("`", $word_text, "`"),)*
                    $(Kind::$mark => concat!("`", $mark_text, "`"),)*
                    Kind::Ident => "a name",
                    Kind::Number => "a number",
                    Kind::CodePoint => "a code point",
                    Kind::OpenQuote(_) | Kind::Text | Kind::OpenHole => "a string",
                    Kind::CloseHole => "the `}` that ends the hole",
                    Kind::CloseQuote => "the end of the string",
                    Kind::LineComment | Kind::BlockComment => "a comment",
                    Kind::LineBreak => "a line break",
                    Kind::End => "the end of the input",
                }
            }
        }
    };
}

kinds! {
    reserved {
        Async "async" Await "await" Break "break" Continue "continue" Dyn "dyn" Else "else"
        Enum "enum" Export "export" False "false" Fn "fn" For "for" If "if" Impl "impl" In "in"
        Is "is" Let "let" Match "match" Opaque "opaque" Return "return" Scope "scope"
        SelfValue "self" Struct "struct" Test "test" Trait "trait" True "true" Type "type"
        Use "use" Var "var" While "while"
    }
    punctuation {
        OpenParen "(" CloseParen ")" OpenBrace "{" CloseBrace "}" OpenBracket "[" CloseBracket "]"
        Comma "," Colon ":" Dot "." Through ".." UpTo "..<" Ellipsis "..." Arrow "->" FatArrow "=>"
        Question "?" Underscore "_" At "@" Not "!" And "&&" Or "||"
        Equal "==" NotEqual "!=" Less "<" LessOrEqual "<=" Greater ">" GreaterOrEqual ">="
        Plus "+" Minus "-" Star "*" Slash "/" Percent "%"
        Assign "=" PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/="
        PercentAssign "%="
    }
}
