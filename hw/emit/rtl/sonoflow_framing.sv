// SPDX-License-Identifier: MIT
// Between a DMA's streams, where tlast ends a frame, and the network, which only counts beats.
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

    input  logic may_start,  // a frame's first beat waits unless this was high in the cycle before
    output logic frame_start,  // these four are pulses
    output logic frame_in,
    output logic frame_out,
    output logic framing_error
);
    if (INPUT_BEATS == 0 || OUTPUT_BEATS == 0) $error("A frame must have at least one beat");

    typedef enum logic [1:0] { BETWEEN, PASS, FILL, DROP } state_t;
    state_t state, next_state;
    logic room, last_in;

    wire taken = s_axis_tvalid && s_axis_tready;
    wire passed = taken && state != DROP;
    wire push = passed || (state == FILL && room);

    assign frame_start = taken && state == BETWEEN;
    assign frame_in = push && last_in;
    assign framing_error = passed && s_axis_tlast != last_in;

    always_comb begin
        if (framing_error) next_state = last_in ? DROP : FILL;
        else if (state == FILL ? frame_in : taken && s_axis_tlast) next_state = BETWEEN;
        else if (passed) next_state = PASS;
        else next_state = state;
    end

    always_ff @(posedge clk) begin
        state <= rst ? BETWEEN : next_state;
        s_axis_tready <= !rst && room && next_state != FILL && (next_state != BETWEEN || may_start);
    end

    sonoflow_counter #(.N(INPUT_BEATS)) beats_in (.clk, .rst, .step(push), .count(), .last(last_in));
    sonoflow_queue #(.WIDTH(64), .LATE_PUSHES(1)) input_queue (
        .clk, .rst, .idat(state == FILL ? 64'b0 : s_axis_tdata), .push, .room,
        .odat(pixels_data), .ovld(pixels_valid), .ordy(pixels_ready)
    );

    wire beat_out = m_axis_tvalid && m_axis_tready;

    assign frame_out = beat_out && m_axis_tlast;

    sonoflow_counter #(.N(OUTPUT_BEATS)) beats_out (.clk, .rst, .step(beat_out), .count(), .last(m_axis_tlast));
    sonoflow_queue #(.WIDTH(64)) output_queue (
        .clk, .rst, .idat(result_data), .push(result_valid && result_ready), .room(result_ready),
        .odat(m_axis_tdata), .ovld(m_axis_tvalid), .ordy(m_axis_tready)
    );
endmodule
