module testbench;
    logic aclk = 0, aresetn = 0, s_valid = 0, s_ready, m_valid, m_last;
    logic [63:0] beats[$], beat, m_data;
    int file, sent = 0;

    sonoflow_accel core (
        .aclk, .aresetn,
        .s_axis_tdata(beats[sent]), .s_axis_tvalid(s_valid), .s_axis_tready(s_ready),
        .s_axis_tlast(sent == beats.size() - 1),
        .m_axis_tdata(m_data), .m_axis_tvalid(m_valid), .m_axis_tready(1'b1), .m_axis_tlast(m_last),
        .s_axil_awvalid(1'b0), .s_axil_wvalid(1'b0), .s_axil_arvalid(1'b0)
    );

    initial begin
        file = $fopen("in.hex", "r");
        while ($fscanf(file, "%h", beat) == 1) beats.push_back(beat);
        file = $fopen("out.hex", "w");
        #100 aresetn = 1;
    end

    always #5 aclk = !aclk;

    always @(posedge aclk) begin
        if (s_valid && s_ready) sent <= sent + 1;
        s_valid <= aresetn && sent + (s_valid && s_ready) < beats.size();
        if (m_valid) $fdisplay(file, "%h", m_data);
        if (m_valid && m_last) $finish;
    end
endmodule
