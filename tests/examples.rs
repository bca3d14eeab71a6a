//! Runs the packages in `examples/` as their `cove.toml` files suggest.

mod support;

use support::{Output, cove, repository};

fn run(example: &str, args: &str) -> Output {
    let words: Vec<_> = ["run", example].into_iter().chain(args.split_whitespace()).collect();
    cove(&repository("examples").join(example), &words)
}

#[test]
fn orders_bills_two_customers_and_then_meets_its_bug() {
    let output = run("orders", "");
    assert_eq!(output.status, 1);
    assert!(output.stdout.ends_with("  postage   7.00\n  total     169.00\n"), "{output}");
    assert!(output.stderr.contains("division by zero"), "{output}");
    assert!(output.stderr.contains("shipping.boxesFor"), "{output}");
}

#[test]
fn report_sums_the_paid_sales_and_skips_a_broken_line() {
    let query =
        "--where status=paid --by customer.country --show count,sum:total --sort -sum:total";
    let output = run("report", &format!("sales.jsonl {query}"));
    assert_eq!(output.status, 0);
    assert_eq!(
        output.stdout,
        "customer.country,count,sum:total\nCH,2,302.50\nNO,2,106.75\nJP,2,65\nSE,1,9\n"
    );
    assert!(output.stderr.starts_with("skipped sales.jsonl, line 8: "), "{output}");
}

#[test]
fn jobs_retries_one_job_and_times_out_another() {
    let output = run("jobs", "release --workers 3");
    assert_eq!(output.status, 0);
    assert!(output.stdout.contains("links    timed out after 30ms (optional)\n"), "{output}");
    assert!(output.stdout.ends_with("upload   ok on attempt 3\n"), "{output}");
}

#[test]
fn jobs_cancels_the_rest_when_failing_fast() {
    let output = run("jobs", "broken --fail-fast");
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("soak    cancelled\n"), "{output}");
    assert!(output.stderr.ends_with("error: not done: tests, deploy\n"), "{output}");
}
