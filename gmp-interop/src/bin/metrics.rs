//! Serves a runtime's metrics to Prometheus, at `/metrics` on a free port of 127.0.0.1.
//!
//! ```sh
//! cargo run --package gmp-interop --bin metrics
//! ```

use axum::Router;
use axum::routing::get;
use gmp_runtime::net::TcpListener;
use gmp_runtime::{Ctx, Runtime, http, time};
use metrics_exporter_prometheus::PrometheusBuilder;
use std::error::Error;
use std::time::Duration;

const PERIOD: Duration = Duration::from_millis(250);
const LATENCY_BUCKETS: [f64; 6] = [1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0];

fn main() -> Result<(), Box<dyn Error>> {
    let prometheus = PrometheusBuilder::new().set_buckets(&LATENCY_BUCKETS)?.install_recorder()?;
    let rt = Runtime::new()?;
    rt.publish_metrics("main", PERIOD)?;

    // The exporter keeps each point of a histogram until it is asked to sort them into buckets.
    let upkeep = prometheus.clone();
    rt.spawn(async move {
        loop {
            time::sleep(PERIOD).await;
            upkeep.run_upkeep();
        }
    });

    let app = Router::new().route("/metrics", get(async move || prometheus.render()));
    let (listener, stop) = (TcpListener::bind("127.0.0.1:0")?, Ctx::on_shutdown_signal()?);
    println!("http://{}/metrics", listener.local_addr()?);
    Ok(rt.block_on(http::serve(listener, app, &stop))?)
}
