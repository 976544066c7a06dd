(* One station's handshake, in IEC 61131-3 Structured Text. docs/plc.md describes the signals.
   Call it once in each scan, and copy its signals to and from the Modbus registers or the OPC UA variables.
   It is a sample: it has not been compiled or run on a PLC. *)
FUNCTION_BLOCK FlawlineHandshake
VAR_INPUT
    PartAtCamera : BOOL;        (* for one scan *)
    PartAtGate : BOOL;          (* for one scan; parts reach the gate in the order of their triggers *)
    PartIdIn : STRING[64];
    (* from the station *)
    TriggerReady, TriggerAck, ResultsValid : BOOL;
    Heartbeat, Boot, AcquisitionID, ResultBoot, ResultId, Verdict : UINT;
    PartId : STRING[64];
END_VAR
VAR_OUTPUT
    LetThrough : BOOL;          (* for the part that last reached the gate *)
    GateId : UINT;              (* copy it to EjectedID once a sensor has seen that part leave *)
    StationAlive : BOOL;
    (* to the station *)
    TriggerEnable, Trigger, ResultsAck : BOOL;
    PlcHeartbeat : UINT;
    NextPartId : STRING[64];
END_VAR
VAR
    (* the parts between camera and gate: at most 63 *)
    Boots, Ids : ARRAY[0..63] OF UINT;
    Names : ARRAY[0..63] OF STRING[64];
    Passed : ARRAY[0..63] OF BOOL;
    Newest, Oldest, Triggered, Slot : INT;
    LastHeartbeat : UINT;
    Silence, AckWait : TON;
END_VAR

TriggerEnable := TRUE;
PlcHeartbeat := PlcHeartbeat MOD 30000 + 1;
Silence(IN := Heartbeat = LastHeartbeat, PT := T#1S);
LastHeartbeat := Heartbeat;
StationAlive := NOT Silence.Q;

(* Every part starts as a reject. One that can't be triggered stays one. *)
IF PartAtCamera THEN
    Boots[Newest] := 0;
    Ids[Newest] := 0;
    Names[Newest] := PartIdIn;
    Passed[Newest] := FALSE;
    IF TriggerReady AND NOT Trigger AND NOT TriggerAck THEN
        NextPartId := PartIdIn;
        Trigger := TRUE;
        Triggered := Newest;
    END_IF;
    Newest := (Newest + 1) MOD 64;
END_IF;

AckWait(IN := Trigger, PT := T#500MS);
IF Trigger AND TriggerAck THEN
    Boots[Triggered] := Boot;
    Ids[Triggered] := AcquisitionID;
    Trigger := FALSE;
ELSIF AckWait.Q THEN
    Trigger := FALSE;
END_IF;

(* A result that no part waits for is acknowledged and dropped. *)
IF ResultsValid AND NOT ResultsAck THEN
    Slot := Oldest;
    WHILE Slot <> Newest DO
        IF Boots[Slot] = ResultBoot AND Ids[Slot] = ResultId THEN
            Passed[Slot] := Verdict = 1 AND (Names[Slot] = '' OR Names[Slot] = PartId);
        END_IF;
        Slot := (Slot + 1) MOD 64;
    END_WHILE;
    ResultsAck := TRUE;
ELSIF NOT ResultsValid THEN
    ResultsAck := FALSE;
END_IF;

IF PartAtGate THEN
    LetThrough := Oldest <> Newest AND Passed[Oldest];
    GateId := 0;
    IF Oldest <> Newest THEN
        GateId := Ids[Oldest];
        Oldest := (Oldest + 1) MOD 64;
    END_IF;
END_IF;
END_FUNCTION_BLOCK
