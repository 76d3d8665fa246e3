use std::pin::pin;
use std::task::{Context, Waker};

use bytes::Bytes;
use http_body_util::{Empty, Full};

use super::*;

const WINDOW: usize = 1 << 20;

fn recorder() -> (Arc<Recorder>, mpsc::Receiver<Capture>) {
    let (queue, captures) = mpsc::channel();
    (Arc::new(Recorder::new(WINDOW, queue, Arc::default())), captures)
}

/// An open exchange whose response declares `declared` bytes and has sent `sent`.
fn download(recorder: &Arc<Recorder>, declared: usize, sent: &[u8]) -> Tap {
    let mut tap = recorder.open("http://a.test/".into(), &Request::new(Empty::<Bytes>::new()));
    let body = tap.respond(&Response::new(Full::new(Bytes::from(vec![0; declared])))).unwrap();
    sent.chunks(70_000).for_each(|chunk| body.data(chunk));
    tap
}

fn response_body(captures: &mpsc::Receiver<Capture>) -> RawBody {
    captures.try_recv().unwrap().response.unwrap().1.body
}

#[test]
fn a_large_file_is_cut_and_hashed_whole() {
    let (recorder, captures) = recorder();
    let file: Vec<u8> = (0..WINDOW + 100_000).map(|index| index as u8).collect();
    drop(download(&recorder, file.len(), &file));
    let body = response_body(&captures);
    assert_eq!((body.end, body.size), (BodyEnd::Complete, file.len() as u64));
    assert!(body.bytes == file[..WINDOW]);
    assert_eq!(body.sha256, Some(Sha256::digest(&file).into()));
}

#[test]
fn a_body_that_stops_short_is_interrupted() {
    let (recorder, captures) = recorder();
    drop(download(&recorder, 10, b"12345"));
    let body = response_body(&captures);
    assert_eq!((body.end, &body.bytes[..]), (BodyEnd::Interrupted, &b"12345"[..]));
}

#[test]
fn bodies_past_the_budget_pass_uncopied_until_it_is_free_again() {
    let (recorder, captures) = recorder();
    let megabyte = vec![1; WINDOW];
    let open: Vec<_> =
        (0..OPEN_BODY_BYTES / WINDOW).map(|_| download(&recorder, WINDOW, &megabyte)).collect();
    drop(download(&recorder, 5, b"12345"));
    let body = response_body(&captures);
    assert_eq!((body.end, body.size, body.bytes.len()), (BodyEnd::NotCaptured, 5, 0));
    drop(open);
    assert_eq!(recorder.budget.used.load(Relaxed), 0);
}

#[test]
fn requests_wait_for_the_redactor_to_catch_up() {
    let (recorder, captures) = recorder();
    let megabyte = vec![1; WINDOW];
    (0..=QUEUED_BYTES / WINDOW).for_each(|_| drop(download(&recorder, WINDOW, &megabyte)));
    let (mut room, mut context) = (pin!(recorder.room()), Context::from_waker(Waker::noop()));
    assert!(room.as_mut().poll(&mut context).is_pending());
    captures.try_iter().for_each(|capture| recorder.backlog.remove(&capture));
    assert!(room.poll(&mut context).is_ready());
}
