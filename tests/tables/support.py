import json
import struct
import zlib


def delete_by_vector(table, *positions):
    """As the Delta protocol has it: a Roaring bitmap in a file that is named by a zero UUID."""
    bitmap = struct.pack("<IQI", 1681511377, 1, 0)
    bitmap += struct.pack("<IIHHI", 12346, 1, 0, len(positions) - 1, 16)
    bitmap += struct.pack(f"<{len(positions)}H", *positions)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (table / "deletion_vector_00000000-0000-0000-0000-000000000000.bin").write_bytes(stored)
    actions = map(json.loads, (table / f"_delta_log/{0:020}.json").read_text().splitlines())
    (add,) = (action["add"] for action in actions if "add" in action)
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": len(positions)}
    commit = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": vector}},
    ]
    (table / f"_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, commit)))
