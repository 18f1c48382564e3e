//! The cactus plot: how many instances each tool solves within a given time.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use plotters::prelude::*;

const SHORTEST: f64 = 0.001;
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(0, 158, 115), RGBColor(213, 94, 0), RGBColor(204, 121, 167)];

/// Each curve is a name, and the seconds for each instance that the tool solved.
pub fn draw(path: &Path, curves: &[(String, Vec<f64>)], all: usize, cap: Duration) -> Result<()> {
    let sheet = SVGBackend::new(path, (760, 440)).into_drawing_area();
    sheet.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&sheet)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(0..all, (SHORTEST..cap.as_secs_f64()).log_scale())?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .label_style(("sans-serif", 16))
        .x_desc(format!("instances solved, of {all}"))
        .y_desc("seconds")
        .y_label_formatter(&|seconds| format!("{}", *seconds as f32))
        .draw()?;
    for ((name, seconds), colour) in curves.iter().zip(COLOURS) {
        let mut seconds: Vec<f64> = seconds.iter().map(|time| time.max(SHORTEST)).collect();
        seconds.sort_by(f64::total_cmp);
        let style = colour.filled().stroke_width(2);
        chart
            .draw_series(LineSeries::new((1..).zip(seconds), style).point_size(3))?
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .draw()?;
    Ok(sheet.present()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_is_named_even_if_it_solved_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("plot.svg");
        let curves = [("Quick".into(), vec![2.0, 0.0, 0.1]), ("Stuck".into(), Vec::new())];
        draw(&path, &curves, 40, Duration::from_secs(10)).unwrap();
        let plot = std::fs::read_to_string(path).unwrap();
        assert!(plot.contains("Quick") && plot.contains("Stuck"));
        assert_eq!(plot.matches("<circle").count(), 3);
    }
}
