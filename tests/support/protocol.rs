//! What the Debug Adapter Protocol demands of an adapter's messages.

use serde_json::Value as Json;

/// Each line is a type, or the body of a response or (after `!`) of an event. A field is required
/// unless it ends in `?`. A field that is not listed is a mistake too: no client would read it.
const SHAPES: &str = "
Range line:int column?:int endLine?:int endColumn?:int
Place source?:Source line?:int column?:int endLine?:int endColumn?:int
Source name?:text path?:text sourceReference?:int origin?:text
Breakpoint id?:int verified:bool message?:text instructionReference?:text +Place
Children type?:text indexedVariables?:int
Hint attributes?:[text] visibility?:text
Thread id:int name:text
Frame id:int name:text source?:Source line:int column:int endLine?:int endColumn?:int \
  canRestart?:bool instructionPointerReference?:text presentationHint?:normal|label|subtle
Scope name:text variablesReference:int expensive:bool presentationHint?:text
Variable name:text value:text variablesReference:int evaluateName?:text presentationHint?:Hint +Children
Target id:int label:text +Place
Completion label:text start?:int length?:int
Instruction address:text instruction:text location?:Source presentationHint?:normal|invalid +Place
Details message?:text stackTrace?:text
Filter filter:text label:text description?:text supportsCondition?:bool conditionDescription?:text
Message id:int format:text
Policy name:text usage:text doc:text takesArguments:bool
Listing title:text headings:[text] showsTasks:bool rows:[Row] omitted:int
Row moment:text task:int cells:[text]
Runnable program:text cwd:text
error error?:Message
initialize exceptionBreakpointFilters?:[Filter] completionTriggerCharacters?:[text]
setBreakpoints breakpoints:[Breakpoint]
setFunctionBreakpoints breakpoints:[Breakpoint]
setDataBreakpoints breakpoints:[Breakpoint]
setInstructionBreakpoints breakpoints:[Breakpoint]
setExceptionBreakpoints breakpoints?:[Breakpoint]
dataBreakpointInfo dataId:nullable description:text accessTypes?:[read|write|readWrite]
breakpointLocations breakpoints:[Range]
continue allThreadsContinued?:bool
threads threads:[Thread]
stackTrace stackFrames:[Frame] totalFrames?:int
scopes scopes:[Scope]
variables variables:[Variable]
setVariable value:text variablesReference?:int +Children
setExpression value:text variablesReference?:int +Children
evaluate result:text variablesReference:int +Children
stepInTargets targets:[Target]
completions targets:[Completion]
exceptionInfo exceptionId:text description?:text details?:Details \
  breakMode:never|always|unhandled|userUnhandled
disassemble instructions:[Instruction]
source content:text mimeType?:text
policies policies:[Policy]
listing listing?:Listing
targets targets:[Runnable]
!initialized
!stopped reason:text description?:text threadId:int allThreadsStopped:bool text?:text hitBreakpointIds?:[int]
!continued threadId:int allThreadsContinued?:bool
!thread reason:text threadId:int
!exited exitCode:int
!terminated
!output category?:console|important|stdout|stderr output:text +Place
!breakpoint reason:changed|new|removed breakpoint:Breakpoint
!invalidated areas?:[all|stacks|threads|variables]
Envelope seq:int type:response|event body?:any
Response request_seq:int success:bool command:text message?:text +Envelope
Event event:text +Envelope
";

/// `seq` is the number that the message should have.
pub fn check(message: &Json, seq: i64) -> Result<(), String> {
    if message["seq"] != seq {
        return Err(format!("its `seq` should be {seq}"));
    }
    let (envelope, body) = match (message["event"].as_str(), message["command"].as_str()) {
        (Some(event), _) => ("Event", format!("!{event}")),
        (_, Some(command)) if message["success"] == true => ("Response", command.into()),
        _ if message["message"].is_string() => ("Response", "error".into()),
        _ => return Err("it is no event, no success and no failure with a `message`".into()),
    };
    conforms(message, envelope)?;
    let mut value = message.get("body").cloned().unwrap_or(serde_json::json!({}));
    if let Some(capabilities) = value.as_object_mut().filter(|_| body == "initialize") {
        capabilities.retain(|name, flag| !(name.starts_with("support") && flag.is_boolean()));
    }
    conforms(&value, &body)
}

/// The name, the type and whether it is required. A response that is not listed has no fields.
fn fields(shape: &str) -> Vec<(&'static str, &'static str, bool)> {
    let line = SHAPES.lines().find(|line| line.split(' ').next() == Some(shape));
    let field = |word: &'static str| match word.split_once(':') {
        Some((name, kind)) => vec![(name.trim_end_matches('?'), kind, !name.ends_with('?'))],
        None => fields(&word[1..]),
    };
    line.unwrap_or_default().split_whitespace().skip(1).flat_map(field).collect()
}

fn conforms(value: &Json, kind: &str) -> Result<(), String> {
    let fits = match (kind, value) {
        ("any", _) | ("bool", Json::Bool(_)) | ("text" | "nullable", Json::String(_)) => true,
        ("nullable", Json::Null) => true,
        ("int", _) => value.as_i64().is_some_and(|number| i32::try_from(number).is_ok()),
        (_, Json::Array(elements)) if kind.starts_with('[') => {
            return elements.iter().try_for_each(|it| conforms(it, &kind[1..kind.len() - 1]));
        }
        (_, Json::String(text)) => kind.contains('|') && kind.split('|').any(|it| it == text),
        (_, Json::Object(object)) => {
            let fields = fields(kind);
            if let Some(name) = object.keys().find(|name| fields.iter().all(|it| it.0 != *name)) {
                return Err(format!("{kind} has no field `{name}`"));
            }
            return fields.iter().try_for_each(|&(name, ty, is_required)| match object.get(name) {
                Some(field) => conforms(field, ty),
                None if is_required => Err(format!("{kind} needs `{name}`")),
                None => Ok(()),
            });
        }
        _ => false,
    };
    if fits { Ok(()) } else { Err(format!("{value} is not {kind}")) }
}
