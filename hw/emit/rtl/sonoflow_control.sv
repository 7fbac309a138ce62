// The AXI4-Lite registers, and the reset of everything else. board/registers.py has the same map.
module sonoflow_control #(
    bit [31:0] BUILD_ID,
    bit [31:0] INPUT_SIZE,
    bit [31:0] OUTPUT_SIZE
) (
    input  logic aclk,
    input  logic aresetn,

    input  logic [11:0] s_axil_awaddr,
    input  logic s_axil_awvalid,
    output logic s_axil_awready,
    input  logic [31:0] s_axil_wdata,
    input  logic [3:0] s_axil_wstrb,
    input  logic s_axil_wvalid,
    output logic s_axil_wready,
    output logic [1:0] s_axil_bresp,
    output logic s_axil_bvalid,
    input  logic s_axil_bready,
    input  logic [11:0] s_axil_araddr,
    input  logic s_axil_arvalid,
    output logic s_axil_arready,
    output logic [31:0] s_axil_rdata,
    output logic [1:0] s_axil_rresp,
    output logic s_axil_rvalid,
    input  logic s_axil_rready,

    output logic rst,
    input  logic frame_in,
    input  logic frame_out,
    input  logic framing_error
);
    localparam bit [9:0] CONTROL = 2, STATUS = 3;

    // Address and data are taken together, in the cycle after both are offered.
    logic writing;
    wire writes_one = writing && s_axil_wstrb[0] && s_axil_wdata[0];

    assign s_axil_awready = writing;
    assign s_axil_wready = writing;
    assign s_axil_bresp = '0;

    always_ff @(posedge aclk) begin
        writing <= aresetn && s_axil_awvalid && s_axil_wvalid && !writing && !s_axil_bvalid;
        s_axil_bvalid <= aresetn && (writing || (s_axil_bvalid && !s_axil_bready));
    end

    // FINN's matrix unit must see no input for 100 ns after start-up: 64 cycles cover that up to 640 MHz.
    logic [5:0] reset_left = '1;
    logic resetting = 1;
    wire reset_asked = !aresetn || (writes_one && s_axil_awaddr[11:2] == CONTROL);

    assign rst = resetting;

    always_ff @(posedge aclk) begin
        if (reset_asked) reset_left <= '1;
        else if (reset_left != 0) reset_left <= reset_left - 1'b1;
        resetting <= reset_asked || reset_left != 0;
    end

    logic framing_flag;
    logic [31:0] frames_in, frames_out, cycles, since_frame, frame_cycles;

    always_ff @(posedge aclk) begin
        cycles <= aresetn ? cycles + 1 : 0;
        since_frame <= rst || frame_out ? 1 : since_frame + 1;
        if (rst) begin
            {framing_flag, frames_in, frames_out, frame_cycles} <= '0;
        end else begin
            if (framing_error) framing_flag <= 1;
            else if (writes_one && s_axil_awaddr[11:2] == STATUS) framing_flag <= 0;
            if (frame_in) frames_in <= frames_in + 1;
            if (frame_out) frames_out <= frames_out + 1;
            if (frame_out) frame_cycles <= since_frame;
        end
    end

    assign s_axil_arready = !s_axil_rvalid;
    assign s_axil_rresp = '0;

    always_ff @(posedge aclk) begin
        s_axil_rvalid <= aresetn && (s_axil_rvalid ? !s_axil_rready : s_axil_arvalid);
        if (s_axil_arready) begin
            case (s_axil_araddr[11:2])
                0: s_axil_rdata <= "SONO";
                1: s_axil_rdata <= BUILD_ID;
                CONTROL: s_axil_rdata <= 32'(rst);
                STATUS: s_axil_rdata <= 32'(framing_flag);
                4: s_axil_rdata <= frames_in;
                5: s_axil_rdata <= frames_out;
                6: s_axil_rdata <= cycles;
                7: s_axil_rdata <= frame_cycles;
                8: s_axil_rdata <= INPUT_SIZE;
                9: s_axil_rdata <= OUTPUT_SIZE;
                default: s_axil_rdata <= '0;
            endcase
        end
    end
endmodule
