// Between the bus, where tlast ends a frame, and the network, which only counts beats.
// The network always gets INPUT_BEATS a frame: after an early tlast the rest is black, and beats
// beyond a missing tlast are dropped up to the next one. So one bad frame spoils no other.
module sonoflow_framing #(
    int unsigned INPUT_BEATS,
    int unsigned OUTPUT_BEATS
) (
    input  logic clk,
    input  logic rst,

    input  logic [63:0] s_axis_tdata,
    input  logic s_axis_tvalid,
    output logic s_axis_tready,
    input  logic s_axis_tlast,

    output logic [63:0] pixels_data,
    output logic pixels_valid,
    input  logic pixels_ready,

    input  logic [63:0] result_data,
    input  logic result_valid,
    output logic result_ready,

    output logic [63:0] m_axis_tdata,
    output logic m_axis_tvalid,
    input  logic m_axis_tready,
    output logic m_axis_tlast,

    output logic frame_in,  // these three are pulses
    output logic frame_out,
    output logic framing_error
);
    enum logic [1:0] { PASS, FILL, DROP } state;
    logic last_in;

    wire beat_in = pixels_valid && pixels_ready;
    wire beat_out = m_axis_tvalid && m_axis_tready;

    assign s_axis_tready = !rst && (state == DROP || (state == PASS && pixels_ready));
    assign pixels_valid = state == FILL || (state == PASS && s_axis_tvalid);
    assign pixels_data = state == FILL ? '0 : s_axis_tdata;
    assign frame_in = beat_in && last_in;
    assign framing_error = beat_in && state == PASS && s_axis_tlast != last_in;

    always_ff @(posedge clk) begin
        if (rst) state <= PASS;
        else if (framing_error) state <= last_in ? DROP : FILL;
        else if (state == FILL ? frame_in : s_axis_tvalid && s_axis_tlast) state <= PASS;
    end

    assign m_axis_tdata = result_data;
    assign m_axis_tvalid = !rst && result_valid;
    assign result_ready = m_axis_tready;
    assign frame_out = beat_out && m_axis_tlast;

    sonoflow_counter #(.N(INPUT_BEATS)) beats_in (.clk, .rst, .step(beat_in), .count(), .last(last_in));
    sonoflow_counter #(.N(OUTPUT_BEATS)) beats_out (.clk, .rst, .step(beat_out), .count(), .last(m_axis_tlast));
endmodule
